"""`lanewise exec`, with whole programs."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

import lanewise

needs_nvcc = pytest.mark.skipif(shutil.which("nvcc") is None, reason="needs nvcc")

KERNEL = """
#include <cstdio>
__global__ void greet() { printf("thread %d\\n", threadIdx.x); }
int main() { greet<<<1, 2>>>(); return 3 + cudaDeviceSynchronize(); }
"""
NO_KERNEL = 'extern "C" int cudaDeviceSynchronize(); int main() { return cudaDeviceSynchronize(); }'


def run(*words, **variables):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("LANEWISE_")}
    command = [lanewise.COMMAND, "exec", *words]
    return subprocess.run(
        command, env=kept | variables, capture_output=True, text=True, timeout=60, check=False
    )


def build(folder, name, source, *options):
    (folder / name).write_text(source)
    subprocess.run(["nvcc", name, *options, "-o", "program"], cwd=folder, check=True)
    return folder / "program"


def test_the_status_the_signal_and_the_words_pass_through():
    assert run("--", "sh", "-c", "exit 9").returncode == 9
    assert run("sh", "-c", "kill $$").returncode == -signal.SIGTERM
    assert (
        run("--", "printf", "[%s]", "--force", "", "a $b", "--").stdout == "[--force][][a $b][--]"
    )


def test_settings_reach_the_command():
    show = ("sh", "-c", "echo $LANEWISE_DEVICE $LANEWISE_CHECK $LD_LIBRARY_PATH")
    folder = lanewise.LIBRARY_FOLDER
    assert run("-d", "sm_80", *show, LD_LIBRARY_PATH="").stdout == f"sm_80 all {folder}\n"
    assert run(*show, LANEWISE_CHECK="none", LD_LIBRARY_PATH="/a").stdout == f"none {folder}:/a\n"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["no-such-program"], 127, "cannot run 'no-such-program'"),
        ([__file__], 126, "Permission denied"),
        (["--device", "sm_1", "true"], 2, "unknown device 'sm_1'"),
    ],
)
def test_a_command_that_cannot_start(words, status, message):
    result = run(*words)
    assert result.returncode == status and message in result.stderr


def test_a_library_that_is_opened_by_its_path_is_replaced(tmp_path):
    path = tmp_path / "libcudart.so.12.4.127"
    path.write_text("the vendor's library")
    script = "import ctypes, sys; sys.exit(5 + ctypes.CDLL(sys.argv[1]).cudaDeviceSynchronize())"
    assert run(sys.executable, "-c", script, path).returncode == 5


@needs_nvcc
def test_relocatable_code_runs_and_the_wrong_vendor_is_named(tmp_path):
    program = build(tmp_path, "a.cu", KERNEL, "-cudart=shared", "-arch=sm_90", "-rdc=true")
    result = run(program)
    assert (result.returncode, result.stdout, result.stderr) == (3, "thread 0\nthread 1\n", "")
    assert "uses CUDA, so it will find no GPU on gfx950" in run("-d", "gfx950", program).stderr


@needs_nvcc
def test_sass_alone_is_refused(tmp_path):
    result = run(
        build(tmp_path, "a.cu", KERNEL, "-cudart=shared", "-arch=compute_90", "-code=sm_90")
    )
    assert result.returncode == 126 and "only as SASS; add their PTX" in result.stderr


@needs_nvcc
def test_the_static_runtime_is_refused_also_behind_a_script(tmp_path):
    program = build(tmp_path, "a.cpp", NO_KERNEL)
    assert run(program).returncode == 126
    for words in [program], ["--force", program], ["sh", "-c", '"$0"', program]:
        assert "nvcc -cudart shared" in run(*words).stderr


@needs_nvcc
def test_a_program_without_kernels_runs_with_a_warning_about_cublas(tmp_path):
    stub = ["cc", "-shared", "-x", "c", os.devnull, "-o", tmp_path / "libcublas.so"]
    subprocess.run(stub, check=True)
    options = "-cudart=shared", "-Xlinker=--no-as-needed", "-L.", "-lcublas"
    result = run(build(tmp_path, "a.cpp", NO_KERNEL, *options), LD_LIBRARY_PATH=str(tmp_path))
    assert result.returncode == 0 and "links libcublas" in result.stderr
