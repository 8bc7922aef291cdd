"""tinygrad's routes. Its mock GPUs are not in its wheel, so these tests make the mocks' calls."""

import ctypes
import importlib.util
import os
import struct
import subprocess
import sys
import types

import numpy as np
import pytest
from kernels import POKE

import lanewise
import lanewise.tinygrad

OCELOT = lanewise.LIBRARY_FOLDER / "libgpuocelot.so"

PROGRAM = """
import numpy as np
from tinygrad import Device, Tensor, TinyJit, dtypes
from tinygrad.runtime.graph.cuda import CUDAGraph

assert Device["CUDA"].arch == "sm_90" and Device["CUDA"].graph is CUDAGraph
random = np.random.default_rng(1)

@TinyJit
def step(a, b):
    product = a.matmul(b, dtype=dtypes.float).realize()
    return product, product.max(axis=1).realize()

for _ in range(4):  # From the third call on, a graph is launched with new arguments.
    a, b = random.integers(-8, 8, (2, 32, 32)).astype(np.float16)
    product, largest = step(Tensor(a).realize(), Tensor(b).realize())
    expected = a.astype(np.float32) @ b.astype(np.float32)
    assert (product.numpy() == expected).all() and (largest.numpy() == expected.max(axis=1)).all()
"""


def run(command, folder, **variables):
    kept = {name: value for name, value in os.environ.items() if name != "LANEWISE_DEVICE"}
    kept["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    return subprocess.run(
        command,
        cwd=folder,
        env=kept | variables,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


@pytest.mark.skipif(importlib.util.find_spec("tinygrad") is None, reason="needs tinygrad")
def test_tinygrad_multiplies_on_tensor_cores_in_a_graph(tmp_path):
    command = [lanewise.COMMAND, "exec", sys.executable, "-c", PROGRAM]
    result = run(command, tmp_path, DEV="CUDA:PTX", CACHELEVEL="0", PARALLEL="0", DEBUG="4")
    assert result.returncode == 0, result.stderr
    assert "mma.sync" in result.stdout


def test_ptx_run_takes_values_and_knows_a_module_by_its_text():
    ptx_run = ctypes.CDLL(OCELOT).ptx_run
    data = np.zeros(4, np.uint8)
    text = ctypes.create_string_buffer(len(POKE) + 1)
    for amount, offset in ("1", -1), ("5", 1), ("1", 1):
        text.value = POKE.replace("%h, 1;", f"%h, {amount};").encode()
        ptx_run(text, 2, (ctypes.c_int64 * 2)(data.ctypes.data + 1, offset), 1, 1, 1, 1, 1, 1, 0)
    assert data.tolist() == [1, 0, 6, 0]


@pytest.mark.parametrize(
    ("text", "count", "cause"),
    [
        (POKE, 2, "out-of-bounds global read of 1 byte at 0x8"),
        (POKE, 1, "takes 2 arguments, not 1"),
        (POKE.replace("add.u16", "addd.u16"), 2, "<ptx_run>:8"),
    ],
    ids=["fault", "arguments", "syntax"],
)
def test_a_failure_of_ptx_run_shows_its_cause_through_pytests_capture(tmp_path, text, count, cause):
    (tmp_path / "test_it.py").write_text(f"""
from ctypes import CDLL, c_int64
def test_it(capfd):
    CDLL({str(OCELOT)!r}).ptx_run({text.encode()}, {count}, (c_int64 * 2)(8, 0), *[1] * 6, 0)
""")
    result = run([sys.executable, "-m", "pytest"], tmp_path, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert result.returncode == 1 and result.stderr.count(cause) == 1


# out[group] = 1e-40 * 1.0, by way of LDS. s[0:1] has `out`, and s2 the group.
CODE = struct.pack(
    "<12I",
    *(0x7E0202FF, 0x000116C2),  # v_mov_b32 v1, 0x116c2
    0x0A0202F2,  # v_mul_f32 v1, 1.0, v1
    *(0xD81A01FC, 0x00000100),  # ds_write_b32 v0, v1 offset:508
    *(0xD86C01FC, 0x02000000),  # ds_read_b32 v2, v0 offset:508
    0xBF8CC07F,  # s_waitcnt lgkmcnt(0)
    0x7E000202,  # v_mov_b32 v0, s2
    0x24000082,  # v_lshlrev_b32 v0, 2, v0
    *(0xDC708000, 0x00000200),  # global_store_dword v0, v2, s[0:1]
) + struct.pack("<I", 0xBF810000)  # s_endpgm


@pytest.fixture
def mock(monkeypatch):
    module = types.ModuleType("test.mockgpu.amd.amdgpu")

    class PM4Executor:
        def __init__(self, out, rsrc1, groups):
            self.gpu = types.SimpleNamespace(regs={0x2E12: rsrc1, 0x2E2D: 0})
            self.out, self.groups = out.ctypes.data, groups

        def _exec_dispatch_direct(self, words):
            code = ctypes.create_string_buffer(CODE, 4096)
            module.remu.valid_mem_ranges = module.ranges
            module.remu.rsrc2, module.remu.scratch_size = 2 << 1 | 1 << 7 | 1 << 15, 128
            module.remu.user_data = [self.out & 0xFFFFFFFF, self.out >> 32]
            sizes = self.groups, 1, 1, 1, 1, 1
            assert module.remu.run_asm(ctypes.addressof(code), 4096, *sizes, self.out) == 0

    vars(module).update(MOCKGPU_ARCH="cdna4", PM4Executor=PM4Executor, remu=None, ranges=set())
    monkeypatch.setitem(sys.modules, module.__name__, module)
    return module


def test_the_mock_amd_gpu_runs_with_its_own_float_mode_and_mappings(mock):
    lanewise.tinygrad.install(lanewise.Device("gfx950", checks="all"))
    out = np.full(4, 7, np.uint32)
    keep_subnormals = 3 << 16
    mock.ranges.add((out.ctypes.data, 12))
    mock.PM4Executor(out, keep_subnormals, 3)._exec_dispatch_direct(3)
    mock.PM4Executor(out, 0, 1)._exec_dispatch_direct(3)
    with pytest.raises(lanewise.KernelFault, match="0 bytes past the end of a mapping"):
        mock.PM4Executor(out[1:], keep_subnormals, 3)._exec_dispatch_direct(3)
    assert out.tolist() == [0, 0x116C2, 0x116C2, 7]
    mock.ranges.clear()
    with pytest.raises(lanewise.KernelFault, match="out-of-bounds"):
        mock.PM4Executor(out, 0, 1)._exec_dispatch_direct(3)


@pytest.mark.parametrize(
    ("route", "device", "message"),
    [
        ("MOCKKFD+AMD:LLVM:gfx950", "gfx950", "only in its checkout"),
        ("MOCK+CUDA:PTX:sm_90", "gfx950", "does not run on gfx950"),
        ("HIP", "all", "once for each device"),
    ],
)
def test_the_plugin_refuses_a_route_that_it_cannot_serve(tmp_path, route, device, message):
    result = run([sys.executable, "-m", "pytest", "--lanewise-device", device], tmp_path, DEV=route)
    assert result.returncode == pytest.ExitCode.USAGE_ERROR and message in result.stderr
