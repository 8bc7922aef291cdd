import concurrent.futures
import functools
import multiprocessing
import os
import signal
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import lanewise
from lanewise import fuzz

CASTS = Path(__file__).parents[2] / "examples" / "casts.ptx"
QUICK = {"effort": "quick", "samples": 1000}


def to_e4m3(x):
    return x.astype(ml_dtypes.float8_e4m3fn)


@np.errstate(over="ignore")
def twice(x):
    return to_e4m3(x.astype(np.float16))


def test_a_kernel_gives_the_commands_report(tmp_path):
    report = fuzz.cast(fuzz.Kernel(CASTS, "to_e4m3_by_f16"), "f32", "e4m3", saturate=True, **QUICK)
    words = "--from f32 --to e4m3 --saturate --quick --samples 1000 -k to_e4m3_by_f16 --json"
    command = [lanewise.COMMAND, "fuzz", "cast", CASTS, *words.split(), tmp_path / "report"]
    printed = subprocess.run(command, check=False, capture_output=True, text=True).stdout
    assert not report
    assert report.rules == ["this rounds twice, through f16"]
    assert f"{report}\n" == printed
    assert fuzz.Report.load(tmp_path / "report").json == report.json


def test_a_loaded_kernel_or_a_modules_text():
    assert fuzz.cast(lanewise.load(CASTS).kernel("to_bf16"), "f32", "bf16", **QUICK)
    kernel = fuzz.Kernel(CASTS.read_text(), "to_e4m3", device="sm_89")
    assert fuzz.diff(kernel, lambda x: to_e4m3(x.clip(-448, 448)), "f32", "e4m3", **QUICK)


def test_functions():
    assert fuzz.cast(to_e4m3, "f16", "e4m3").cases == 65536
    assert fuzz.cast(to_e4m3, "f32", "e4m3", threads=3, **QUICK)
    assert fuzz.cast(lambda x: x.astype(np.float16), "s4x2", "f16")
    truncated = fuzz.cast(lambda x: (x.view("u4") >> 16).astype("u2"), "f32", "bf16", **QUICK)
    assert truncated.mismatches["NaN"].input == 0x7F800001
    assert truncated.rules == ["this rounds toward zero; this gives something else for a NaN"]
    again = fuzz.cast(twice, "f32", "e4m3", only_inputs=[0x3F880001, 1.5])
    assert again.mismatches == {"rounding": fuzz.Mismatch(1, 0x3F880001, None, 0x39, 0x38)}
    assert "only_inputs=[0x3f880001]" in str(again)


def test_a_function_with_a_scale():
    def widen(x, scale):
        return (x.astype(np.float64) * np.float64(scale)).astype(np.float32)

    assert fuzz.cast(widen, "e2m1", "f32", scale="e8m0").cases == 16 * 256
    assert fuzz.cast(widen, "e2m1", "f32", scale="e8m0")
    report = fuzz.cast(lambda x, _: x.astype(np.float32), "e2m1", "f32", scale="e4m3")
    assert report.rules == ["this ignores the scale"]


def test_counts_agree_with_a_plain_comparison():
    """The engine counts runs of mismatches at once, and takes runs of results from their ends."""
    seen = []

    def recorded(x):
        seen.append(x.copy())
        return twice(x)

    report = fuzz.cast(recorded, "f32", "e4m3", shards=1021, only_shards=[1004])
    inputs = np.concatenate(seen[1:])  # The first call is the probe for other rules.
    exact, got = to_e4m3(inputs), twice(inputs)
    wrong = (exact.view("u1") != got.view("u1")) & ~(np.isnan(exact) & np.isnan(got))
    assert report.cases == inputs.size
    assert sum(found.count for found in report.mismatches.values()) == wrong.sum() > 0
    assert min(m.input for m in report.mismatches.values()) == inputs[wrong].view("u4").min()


def test_errors():
    with pytest.raises(ZeroDivisionError):
        fuzz.cast(lambda x: 1 // 0, "f16", "e4m3")
    with pytest.raises(lanewise.InvalidValue, match="returned float16, but e4m3 needs"):
        fuzz.cast(lambda x: x, "f16", "e4m3")
    with pytest.raises(lanewise.InvalidValue, match="one result for each input"):
        fuzz.cast(lambda x: to_e4m3(x)[1:], "f16", "e4m3")
    with pytest.raises(lanewise.InvalidValue, match="unknown type 'f8'"):
        fuzz.cast(to_e4m3, "f16", "f8")
    with pytest.raises(TypeError, match="unknown option 'round'"):
        fuzz.cast(to_e4m3, "f16", "e4m3", round="rz")


def test_an_interrupt_ends_a_sweep():
    def interrupt(share):
        assert share < 0.5
        os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        fuzz.cast(fuzz.Kernel(CASTS, "to_bf16"), "f32", "bf16", progress=interrupt)


def dying(folder, x):
    """Kills its own process in the fifth call that any process makes."""
    for call in range(5):
        try:
            os.close(os.open(folder / str(call), os.O_CREAT | os.O_EXCL))
        except FileExistsError:
            continue
        if call == 4:
            os.kill(os.getpid(), signal.SIGKILL)
        break
    return twice(x)


SHARDED = {"effort": "quick", "samples": 2**20, "shards": 6}


def test_shards_on_threads_add_up_to_the_whole():
    kernel = fuzz.Kernel(CASTS, "to_e4m3_by_f16")
    whole = fuzz.cast(kernel, "f32", "e4m3", **SHARDED | {"shards": 1})
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        assert str(fuzz.cast(kernel, "f32", "e4m3", executor=pool, **SHARDED)) == str(whole)


def test_a_broken_pool_keeps_the_shards_that_it_finished(tmp_path):
    function = functools.partial(dying, tmp_path)
    pool = concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with pool, pytest.raises(fuzz.ShardsLost) as lost:
        fuzz.cast(function, "f32", "e4m3", executor=pool, **SHARDED)
    part = lost.value.report
    assert part.missing_shards == [3, 4, 5, 6]
    rest = fuzz.cast(function, "f32", "e4m3", only_shards=part.missing_shards, **SHARDED)
    assert fuzz.merge([rest, part]).json == fuzz.cast(function, "f32", "e4m3", **SHARDED).json


def test_a_dask_cluster_loses_a_worker_and_no_shard(tmp_path):
    distributed = pytest.importorskip("distributed")
    function = functools.partial(dying, tmp_path)
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path / "dask"),
    )
    with cluster, distributed.Client(cluster) as client:
        before = set(client.run(os.getpid).values())
        report = fuzz.cast(function, "f32", "e4m3", executor=client.get_executor(), **SHARDED)
        assert len(before & set(client.run(os.getpid, on_error="ignore").values())) == 1
        kernel = fuzz.Kernel(CASTS, "to_bf16")
        assert fuzz.cast(kernel, "f32", "bf16", executor=client.get_executor(), **SHARDED)
    assert report.missing_shards == []
    assert report.json == fuzz.cast(function, "f32", "e4m3", **SHARDED).json


@pytest.mark.parametrize(("device", "to"), [("sm_90", "e4m3"), ("gfx942", "e4m3fnuz")])
def test_triton_kernels(device, to, monkeypatch):
    triton = pytest.importorskip("triton")
    tl = triton.language
    monkeypatch.setenv("LANEWISE_DEVICE", device)

    @triton.jit
    def narrow(x_ptr, out_ptr, n, BLOCK: tl.constexpr, BY_HALF: tl.constexpr = False):
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + i, i < n)
        if BY_HALF:
            x = x.to(tl.float16)
        tl.store(out_ptr + i, x.to(out_ptr.dtype.element_ty), i < n)

    assert fuzz.cast(narrow, "f32", to, saturate=True, **QUICK)
    faulty = fuzz.triton_kernel(narrow, "f32", to, constants={"BY_HALF": True})
    report = fuzz.cast(faulty, "f32", to, saturate=True, **QUICK)
    assert report.rules == ["this rounds twice, through f16"]
