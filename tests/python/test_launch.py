import array
import ctypes
import mmap
import pickle
import signal
import struct
import subprocess
import sys
import threading
import weakref

import ml_dtypes
import numpy as np
import pytest
from kernels import POKE, SAXPY, WAIT, echo, ptx

import lanewise


class OnlyDLPack:
    def __init__(self, base):
        self.base = base

    def __dlpack__(self, **options):
        return self.base.__dlpack__(**options)


@pytest.fixture(scope="module")
def poke():
    kernel = lanewise.load(POKE).kernel()
    return lambda at, offset: kernel.launch(at, offset, block=1)


def test_arrays_are_used_in_place():
    x, y = np.arange(100, dtype=np.float32), np.ones(100, np.float32)
    lanewise.load(SAXPY).kernel("saxpy").launch(100, 2.5, x, y, grid=(4,), block=32)
    assert (y == 2.5 * x + 1).all()


VIEWS = {
    "slice": (lambda a: a[2:5], 0, 12),
    "strided": (lambda a: a[1:8:3], 0, 28),
    "reversed": (lambda a: a[5:2:-1], -8, 4),
    "transposed": (lambda a: a.reshape(4, 4)[1:3, 1:3].T, 0, 24),
    "no axes": (lambda a: a[3, ...], 0, 4),
}


@pytest.mark.parametrize("wrap", [lambda a: a, memoryview, OnlyDLPack])
@pytest.mark.parametrize("name", VIEWS)
def test_bounds_are_those_of_the_view(poke, name, wrap):
    make, first, end = VIEWS[name]
    whole = np.zeros(16, np.uint32)
    view = make(whole)
    start = view.ctypes.data - whole.ctypes.data
    for offset in (first, end - 1):
        poke(wrap(view), offset)
    for offset, place in ((first - 1, "1 bytes before the start"), (end, "0 bytes past the end")):
        with pytest.raises(lanewise.KernelFault, match=f"{place} of argument 0 'at'"):
            poke(wrap(view), offset)
    assert list(whole.view(np.uint8).nonzero()[0]) == [start + first, start + end - 1]


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.zeros(2, ml_dtypes.bfloat16),
        lambda: np.zeros(4, ml_dtypes.float4_e2m1fn),
        lambda: bytearray(4),
        lambda: array.array("h", [0, 0]),
        lambda: (ctypes.c_int16 * 2)(),
        lambda: mmap.mmap(-1, 4),
    ],
)
def test_any_buffer_is_an_array(poke, make):
    memory = make()
    poke(memory, 3)
    assert (memory.tobytes() if hasattr(memory, "tobytes") else bytes(memory)) == b"\0\0\0\1"
    with pytest.raises(lanewise.KernelFault):
        poke(memory, 4)


@pytest.mark.parametrize("wrap", [lambda a: a, OnlyDLPack])
def test_a_read_only_array_stays_so(poke, wrap):
    with pytest.raises(lanewise.KernelFault, match="read-only"):
        poke(wrap(np.frombuffer(bytes(4), np.uint8)), 0)


def test_an_empty_array_has_no_bytes(poke):
    with pytest.raises(lanewise.KernelFault):
        poke(np.zeros(4, np.uint8)[:0], 0)


def test_torch_tensors(poke):
    torch = pytest.importorskip("torch")
    tensor = torch.zeros(4, 4, dtype=torch.bfloat16, requires_grad=True)
    poke(tensor[1:3, :2], 11)
    assert tensor.nonzero().tolist() == [[2, 1]]
    with pytest.raises(lanewise.KernelFault):
        poke(tensor[1:3, :2], 12)
    with pytest.raises(lanewise.InvalidValue, match="meta"):
        poke(tensor.to("meta"), 0)


def test_an_array_is_reachable_only_while_it_is_lent():
    module = lanewise.load(POKE)
    data = np.zeros(4, np.uint8)
    address, alive = data.ctypes.data, weakref.ref(data)
    loan = module.device.borrow(data)
    del data
    module.kernel().launch(address, 1, block=1)
    assert list(loan.view()) == [0, 1, 0, 0]
    del loan
    assert alive() is None
    with pytest.raises(lanewise.KernelFault):
        module.kernel().launch(address, 1, block=1)


def test_a_view_keeps_device_memory_alive():
    module = lanewise.load(ptx("", "red.global.add.u32 [count], 1;", ".global .u32 count = 5;"))
    count = module.variable("count").view(np.uint32)
    module.kernel().launch(grid=(2, 3), block=(4, 1, 2))
    del module
    assert count[0] == 5 + 48


class Pair(ctypes.Structure):
    _fields_ = [("a", ctypes.c_int16), ("b", ctypes.c_float)]


def pass_value(declaration, size, value):
    out = np.zeros(size, np.uint8)
    lanewise.load(echo(declaration, size)).kernel().launch(out, value, block=1)
    return out.tobytes()


@pytest.mark.parametrize(
    ("declaration", "value", "code", "expected"),
    [
        (".u32 value", -(2**31), "i", -(2**31)),
        (".s32 value", 2**32 - 1, "I", 2**32 - 1),
        (".u64 value", 2**64 - 1, "Q", 2**64 - 1),
        (".u64 value", -(2**63), "q", -(2**63)),
        (".u64 value", None, "Q", 0),
        (".u8 value", True, "B", 1),
        (".u8 value", np.True_, "B", 1),
        (".u32 value", np.int64(7), "I", 7),
        (".f32 value", 3, "f", 3.0),
        (".f32 value", 2**80, "f", 2.0**80),
        (".f32 value", np.float64(0.1), "f", 0.1),
        (".f32 value", ml_dtypes.bfloat16(1.5), "f", 1.5),
        (".f64 value", np.float32(0.5), "d", 0.5),
        (".f64 value", -float("inf"), "d", -float("inf")),
        (".b32 value", 3, "i", 3),
        (".b32 value", 3.0, "f", 3.0),
        (".u16 value", np.float16(1.5), "e", 1.5),
        (".b16 value", ml_dtypes.bfloat16(1.5), "H", 0x3FC0),
        (".u32 value", ctypes.c_int(-2), "i", -2),
        (".b8 value[3]", b"abc", "3s", b"abc"),
        (".b8 value[8]", Pair(1, 2.0), "8s", struct.pack("hf", 1, 2.0)),
        (".b8 value[3]", np.array((1, 2), "u1,u2")[()], "3s", b"\1\2\0"),
    ],
)
def test_scalars_take_the_parameters_type(declaration, value, code, expected):
    assert pass_value(declaration, struct.calcsize(code), value) == struct.pack(code, expected)


@pytest.mark.parametrize(
    ("declaration", "size", "value", "problem"),
    [
        (".u32 value", 4, 2**32, "out of range"),
        (".u32 value", 4, -(2**31) - 1, "out of range"),
        (".u64 value", 8, 2**64, "over 64 bits"),
        (".f32 value", 4, 1e39, "out of range"),
        (".u32 value", 4, 1.0, "this is a float"),
        (".u32 value", 4, np.float32(1), "this is a float"),
        (".b16 value", 2, 1.0, "needs a type"),
        (".u32 value", 4, np.zeros(1), "this is a pointer"),
        (".f64 value", 8, np.zeros(1), "this is a pointer"),
        (".b8 value[3]", 3, b"ab", "has 2 bytes"),
        (".b8 value[3]", 3, 1, "does not fit"),
        (".u64 value", 8, [1], "list"),
    ],
)
def test_a_wrong_argument_is_named(declaration, size, value, problem):
    with pytest.raises(ValueError, match=f"argument 1 'value' of kernel 'k': .*{problem}"):
        pass_value(declaration, size, value)


def test_errors_carry_their_diagnostic():
    kernel = lanewise.load(ptx("", "trap;"), "mine.ptx").kernel()
    for call, kind, cls, part in [
        (lambda: kernel.launch(block=1), "trap", lanewise.KernelFault, "mine.ptx:7"),
        (lambda: kernel.launch(1, block=1), "invalid_value", ValueError, "0 arguments, not 1"),
        (lambda: kernel.launch(), "invalid_value", ValueError, "block size"),
        (lambda: kernel.launch(grid=(1, -1), block=1), "invalid_value", ValueError, "(1, -1)"),
        (lambda: kernel.launch(grid=1.5, block=1), "invalid_value", ValueError, "1.5"),
        (lambda: lanewise.load(b".version \xff"), "invalid_ptx", lanewise.ModuleError, ":1:"),
        (lambda: lanewise.load("no.ptx"), "invalid_value", ValueError, "cannot read no.ptx"),
        (lambda: lanewise.load(SAXPY).kernel("x"), "not_found", LookupError, "saxpy"),
        (lambda: lanewise.Device("gfx942").load(SAXPY), "wrong_target", lanewise.Error, "sm_80"),
    ]:
        with pytest.raises(cls) as caught:
            call()
        copy = pickle.loads(pickle.dumps(caught.value))
        assert copy.kind == kind and part in str(copy)


def test_other_threads_launch_and_free_while_a_kernel_runs():
    device = lanewise.Device("sm_90")
    flags = np.zeros(2, np.uint32)

    def release():
        while not flags[0]:
            pass
        device.allocate(4)
        device.load(POKE).kernel().launch(flags, 4, block=1)

    thread = threading.Thread(target=release)
    thread.start()
    device.load(WAIT).kernel().launch(flags, block=1)
    thread.join()
    assert list(flags) == [1, 1]


def test_a_signal_stops_a_kernel(request):
    kernel = lanewise.load(WAIT).kernel()
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGALRM, previous))
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        kernel.launch(np.zeros(2, np.uint32), grid=8, block=32)
    kernel.launch(np.ones(2, np.uint32), block=1)


def test_the_package_holds_the_command():
    output = subprocess.check_output([sys.executable, "-m", "lanewise", "--version"], text=True)
    assert lanewise.__version__ in output
    assert (
        f'version = "{lanewise.__version__}"' in (SAXPY.parents[1] / "pyproject.toml").read_text()
    )


def test_tensor_maps_are_checked():
    device, tensor = lanewise.Device("sm_90"), (7, 0x1000)
    tiled = device.tensor_map(*tensor, [64], [], [16])
    assert (len(tiled), tiled[:8]) == (128, (0x1000).to_bytes(8, "little"))
    assert device.tensor_map(*tensor, [4, 8, 2], [16, 128], [4, 8], lower=[0], upper=[0])[8] & 1
    with pytest.raises(lanewise.InvalidValue, match="'strides' must be 1, not 0"):
        device.tensor_map(*tensor, [64, 64], [], [16, 16])
    with pytest.raises(lanewise.InvalidValue, match="a side of the box"):
        device.tensor_map(*tensor, [64], [], [0])
    with pytest.raises(lanewise.Error, match="need sm_90"):
        lanewise.Device("gfx950").tensor_map(*tensor, [64], [], [16])
