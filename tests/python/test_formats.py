import ml_dtypes
import numpy as np
import pytest

import lanewise
from lanewise import FORMATS, convert, pack, unpack

NARROW = [name for name, dtype in FORMATS.items() if dtype.itemsize <= 2 and name != "ue4m3"]


def codes(array):
    return array.view(f"u{array.itemsize}").tolist()


@pytest.mark.parametrize("name", NARROW)
def test_conversions_agree_with_ml_dtypes(name):
    dtype = FORMATS[name]
    every = np.arange(2 ** ml_dtypes.finfo(dtype).bits, dtype=f"u{dtype.itemsize}")
    with np.errstate(invalid="ignore"):
        expected = every.view(dtype).astype(np.float32)
    np.testing.assert_array_equal(convert(every.view(dtype), "f32"), expected)
    np.testing.assert_array_equal(convert(every, "f32", source=name), expected)

    finite = expected[np.isfinite(expected) & (np.abs(expected) > 2**-120)]
    random = np.random.default_rng(0)
    values = (finite * random.uniform(0.5, 1, (3, finite.size))).astype(np.float32).T
    assert codes(convert(values, name)) == codes(values.astype(dtype))


def test_rules():
    assert codes(convert([466, -466], "e4m3")) == [0x7F, 0xFF]
    assert codes(convert([466, -466], "e4m3", nan="canonical", overflow="saturate")) == [0x7E, 0xFE]
    assert convert(1 + 2**-4 + 2**-40, "e4m3") == 1.125
    assert convert(1 + 2**-11 + 2**-20, "tf32") == 1 + 2**-10
    assert convert(-3, "ue4m3") == 3
    for rounding, expected in {
        "nearest_even": [2, -2, 3],
        "toward_zero": [2, -2, 2],
        "down": [2, -3, 2],
        "up": [3, -2, 3],
        "nearest_away": [3, -3, 3],
        "odd": [3, -3, 3],
    }.items():
        assert convert([2.5, -2.5, 2.75], "e2m1", rounding=rounding).tolist() == expected
    random = [2**31 - 1, 2**31]
    assert convert([2.5, 2.5], "e2m1", rounding="stochastic", random=random).tolist() == [2, 3]
    assert convert(2**-9, "e4m3", flush_outputs=True) == 0
    assert convert(1, "f32", source="e4m3", flush_inputs=True) == 0
    assert convert(np.array([1.5], ">f4"), "f16") == 1.5


@pytest.mark.parametrize("count", range(10))
@pytest.mark.parametrize(("name", "bits"), [("e2m1", 4), ("e3m2", 6), ("e5m2", 8), ("bf16", 16)])
def test_each_row_packs_from_its_low_end(name, bits, count):
    given = np.random.default_rng(count).integers(2**bits, size=(count, 3)).T
    packed = pack(given, name, source=name)
    for row, data in zip(given.tolist(), packed, strict=True):
        number = sum(code << bits * i for i, code in enumerate(row))
        assert data.tobytes() == number.to_bytes((count * bits + 7) // 8, "little")
    assert codes(unpack(packed, name, count)) == given.tolist()


def test_pack_converts_and_unpack_takes_words():
    assert pack([4, 6], "e2m1").tolist() == [0x76]
    assert unpack(b"\x76", "e2m1").tolist() == [4, 6]
    assert unpack(np.array([0x1F76], np.uint16), "e2m1").tolist() == [4, 6, -6, 0.5]


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    values = torch.tensor([[1.5, -2], [448, 0.25]], requires_grad=True).T
    for dtype in (torch.bfloat16, torch.float8_e4m3fn, torch.float64):
        assert convert(values.to(dtype), "f32").tolist() == values.tolist()


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        (lambda: convert(1.0, "fp8"), "the formats are f64"),
        (lambda: convert(1.0, "f16", rounding="even"), "nearest_even"),
        (lambda: convert(1.0, "f16", rounding="stochastic"), "random"),
        (lambda: convert(1j, "f16"), "complex"),
        (lambda: convert(2**53 + 1, "f32"), "twice"),
        (lambda: convert(16, "f32", source="e2m1"), "0xf"),
        (lambda: convert(1.0, "f32", source="e4m3"), "float64"),
        (lambda: unpack(b"abc", "f16"), "ends inside"),
        (lambda: unpack(b"abc", "e2m3", 5), "holds 4"),
        (lambda: unpack([1, 2], "e2m1"), "bytes"),
    ],
)
def test_bad_input(call, problem):
    with pytest.raises(lanewise.InvalidValue, match=problem):
        call()
