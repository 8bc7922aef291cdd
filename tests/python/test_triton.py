"""Triton compiles each kernel here, for each device, which takes about half a second."""

import numpy as np
import pytest

import lanewise

triton = pytest.importorskip("triton")

import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from lanewise.triton import Array, install


@pytest.fixture(scope="module", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.mktemp("triton")))
        yield


def checked(name, **options):
    return install(lanewise.Device(name, checks="all"), **options)


@triton.jit
def scale(x, pair, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(pair[0] + at, tl.load(x + at, mask=at < count) * pair[1], mask=at < count)


@pytest.mark.parametrize(("name", "load"), [("sm_80", "ld.global"), ("gfx942", "buffer_load")])
def test_each_tensor_has_its_bounds(name, load):
    checked(name)
    x, y = np.arange(200, dtype=np.float32), np.zeros(200, np.float32)
    scale[(2,)](Array(x), (Array(y), 0.5), 199, 128)
    scale[(0,)](Array(x), (Array(y), 3.0), 199, 128)
    assert y.tolist() == [*(x[:199] / 2), 0]
    with pytest.raises(lanewise.KernelFault, match=f"(?s)past the end of argument 'x'.*{load}"):
        scale[(2,)](Array(x[:198]), (Array(y), 0.5), 199, 128)


@triton.jit
def product(a, b, c, depth):
    sums = tl.zeros((64, 32), tl.float32)
    for k in range(0, depth, 32):
        sums = tl.dot(a.load([tl.program_id(0) * 64, k]), b.load([k, 0]), sums)
    result = tl.make_tensor_descriptor(c, [100, 32], [32, 1], [64, 32])
    result.store([tl.program_id(0) * 64, 0], sums)


@pytest.mark.parametrize(
    ("name", "instruction"), [("sm_90", "wgmma"), ("sm_100", "tcgen05.mma"), ("gfx950", "v_mfma")]
)
def test_descriptors_from_the_host_and_the_kernel(name, instruction):
    checked(name)
    triton.set_allocator(lambda size, alignment, stream: Array(np.empty(size, np.uint8)))
    random = np.random.default_rng(0)
    a, b = (random.integers(-8, 8, shape).astype(np.float16) for shape in ((100, 72), (72, 32)))
    c = np.zeros((100, 32), np.float32)
    compiled = product[(2,)](
        TensorDescriptor.from_tensor(Array(a), [64, 32]),
        TensorDescriptor.from_tensor(Array(b), [32, 32]),
        Array(c),
        72,
    )
    assert instruction in compiled.asm["amdgcn" if name == "gfx950" else "ptx"]
    np.testing.assert_array_equal(c, a.astype(np.float32) @ b.astype(np.float32))


@triton.jit
def count(total, PLACE: tl.constexpr):
    tl.static_assert(PLACE >= 0)
    tl.atomic_add(total + PLACE, 1)


def tuned(*places):
    configs = [triton.Config({"PLACE": place}) for place in places]
    return triton.autotune(configs, key=[], restore_value=["total"])(count)


def test_autotuning_takes_the_first_config_that_fits():
    total = np.zeros(2, np.int32)
    for mode in ("first", "all"):
        checked("gfx950", autotune=mode)
        tuned(-1, 1, 0)[(3,)](Array(total))
    assert total.tolist() == [0, 6]


def test_autotuning_can_run_every_config():
    kernel, total = tuned(0, 1), Array(np.zeros(1, np.int32))
    checked("gfx950")
    kernel[(1,)](total)
    checked("gfx950", autotune="all")
    with pytest.raises(lanewise.KernelFault, match="argument 'total'"):
        kernel[(1,)](total)


def test_only_the_vendors_backend_is_active():
    for device, vendor in (("sm_90", "nvidia"), ("gfx942", "amd")):
        install(device)
        backends = triton.backends.backends
        assert [name for name in backends if backends[name].driver.is_active()] == [vendor]


def test_bad_settings():
    with pytest.raises(lanewise.InvalidValue, match="sm_75"):
        install("sm_75")
    with pytest.raises(lanewise.InvalidValue, match="'first' or 'all'"):
        install("sm_90", autotune="best")


def test_torch_behaves_as_on_the_gpu():
    torch = pytest.importorskip("torch")
    checked("gfx950")
    x = torch.ones(4096, 2, dtype=torch.float16)
    with torch.cuda.device(x.device):
        assert torch.cuda.get_device_capability() == (9, 5)
    bias = torch.zeros(2, dtype=torch.float16, requires_grad=True)
    torch.nn.functional.layer_norm(x, (2,), x[0], bias).backward(x)
    assert bias.grad.tolist() == [4096, 4096]  # A sum in f16 stops at 2048.
