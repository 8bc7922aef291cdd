"""Runs pytest as a user would, in a process of its own."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
from kernels import SAXPY

SUITE = f"""
import ctypes, os, subprocess, sys, unittest
import numpy as np
import pytest
import lanewise

CHILD = '''
import ctypes
cuda, major = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
assert cuda.cuInit(0) == 0 and cuda.cuDeviceGetAttribute(ctypes.byref(major), 75, 0) == 0
print(major.value)
'''

def test_fixture(lanewise_device):
    print("\\nseen", lanewise_device.name, lanewise.Device().name)

@pytest.mark.lanewise_devices("sm")
def test_race(lanewise_device):
    kernel = lanewise_device.load({str(SAXPY)!r}).kernel()
    x = np.arange(65, dtype=np.float32)
    with pytest.raises(lanewise.KernelFault, match="race"):
        kernel.launch(64, 2.0, x[1:], x, block=64)

@pytest.mark.lanewise_devices("sm")
def test_child(lanewise_device):
    major = subprocess.check_output([sys.executable, "-c", CHILD])
    assert int(major) == lanewise_device.version // 10

def test_own_process():
    exec(CHILD)

def test_triton(lanewise_device):
    import triton
    target = triton.runtime.driver.active.get_current_target()
    assert str(target.arch) in lanewise_device.name

def test_nothing_is_set():
    assert "LANEWISE_CHECK" not in os.environ and "triton" not in sys.modules

class Case(unittest.TestCase):
    def test_unittest(self):
        pass
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "test_suite.py").write_text(SUITE)

    def run_pytest(tests, *devices, status=0, **settings):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("LANEWISE_")}
        options = [f"--lanewise-device={name}" for name in devices]
        result = subprocess.run(
            [sys.executable, "-m", "pytest", "-sv", "-k", tests, *options],
            cwd=tmp_path,
            env=environment | settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert result.returncode == status, result.stdout
        return result.stdout

    return run_pytest


def test_each_test_runs_on_each_device(run):
    triton = find_spec("triton") is not None
    tests = "fixture or race or child or unittest" + " or triton" * triton
    output = run(tests, "sm_80", "gfx950", "sm_120", "sm_80")
    seen = [line.split()[1:] for line in output.splitlines() if line.startswith("seen")]
    assert seen == [[name, name] for name in ("sm_80", "gfx950", "sm_120")]
    assert "test_race[gfx950] SKIPPED" in output
    assert "1 run only on sm_80" in output
    assert f"{8 + 3 * triton} passed, 2 skipped" in output


def test_one_device_also_serves_the_own_process_from_the_start(run, tmp_path):
    (tmp_path / "conftest.py").write_text(
        "import lanewise\nassert lanewise.Device().name == 'sm_89'"
    )
    assert "test_own_process 8\nPASSED" in run("own_process", "sm_89")


def test_without_the_option_only_the_fixture_acts(run):
    output = run("fixture or race or nothing", LANEWISE_DEVICE="sm_100")
    assert "seen sm_100 sm_100" in output
    assert "3 passed" in output


def test_a_bad_setting_is_a_usage_error(run):
    assert "lanewise: " in run("fixture", "sm_90", status=4, LANEWISE_CHECK="everything")
