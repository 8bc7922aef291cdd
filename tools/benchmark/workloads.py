"""Times Triton kernels on one core, beside NumPy doing the same job, and checks their results.

The first argument is a regular expression that chooses among lines such as "softmax large sm_90".
"""

import os
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

os.environ.update(LANEWISE_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
import triton_kernels as kernels
from numpy.typing import NDArray

import lanewise
from lanewise.triton import Array, install

Values = NDArray[Any]
DEVICES = ("sm_90", "sm_100", "gfx950")
WIDTH = 1024
RANDOM = np.random.default_rng(0)


@dataclass
class Job:
    launch: Callable[[], object]
    native: Callable[[], Values]
    out: Values
    tolerance: float  # Relative to the largest result.


def normal(shape: tuple[int, ...], kind: str = "f32") -> Values:
    return lanewise.convert(RANDOM.normal(0, 0.25, shape), kind)


def softmax(x: Values) -> Values:
    powers: Values = np.exp(x - x.max(1, keepdims=True))
    powers /= powers.sum(1, keepdims=True)
    return powers


def quantise(x: Values) -> Values:
    scaled: Values = x * (224 / np.abs(x).max(1, keepdims=True))
    return scaled.astype(lanewise.FORMATS["e4m3"])


def polynomial(x: Values) -> Values:
    value = wide = x.astype(np.float32)
    for _ in range(8):
        value = value * wide + wide
    return value.astype(x.dtype)


def rowwise(
    work: object, native: Callable[[Values], Values], source: str, to: str, large: bool
) -> Job:
    x = normal((1024 if large else 8, WIDTH), source)
    out = np.zeros(x.shape, lanewise.FORMATS[to])
    launch = partial(kernels.rowwise[(len(x),)], Array(out), Array(x), work, WIDTH)
    return Job(launch, partial(native, x), out, 1e-5 if to == "f32" else 0.08)


def attention(large: bool) -> Job:
    length, depth, tile = 2048 if large else 128, 64, 64
    inputs = [normal((length, depth), "f16") for _ in range(3)]
    q, k, v = (each.astype(np.float32) for each in inputs)
    out = np.zeros_like(q)
    arrays = map(Array, (out, *inputs))
    launch = partial(kernels.attention[(length // tile,)], *arrays, length, depth, tile)
    return Job(launch, lambda: softmax(q @ k.T * 0.125) @ v, out, 1e-2)


def histogram(large: bool) -> Job:
    count = WIDTH * (1024 if large else 8)
    bins, x, out = RANDOM.integers(0, 4096, count, np.int32), normal((count,)), normal((4096,))

    def launch() -> None:
        out[:] = 0
        kernels.histogram[(count // WIDTH,)](Array(out), Array(bins), Array(x), WIDTH)

    return Job(launch, lambda: np.bincount(bins, x, len(out)), out, 1e-5)


def scaled_product(kind: str, large: bool) -> Job:
    size, tile = 1024 if large else 128, 128
    a, b = (lanewise.convert(RANDOM.normal(0, 2, (size, size)), kind) for _ in range(2))
    scales = RANDOM.integers(125, 130, (size, size // 32), np.uint8)
    factors = np.repeat(np.exp2(scales - np.float32(127)), 32, 1)
    left, right = (each.astype(np.float32) * factors for each in (a, b))
    out = np.zeros_like(left)
    arrays = map(Array, (out, lanewise.pack(a, kind), lanewise.pack(b, kind), scales))
    launch = partial(kernels.scaled_product[(size // tile,) * 2], *arrays, size, kind, tile)
    return Job(launch, lambda: left @ right.T, out, 1e-3)


JOBS: dict[str, Callable[[bool], Job]] = {
    "attention": attention,
    "softmax": partial(rowwise, kernels.softmax, softmax, "f32", "f32"),
    "quantise": partial(rowwise, kernels.quantise, quantise, "f32", "e4m3"),
    "sort": partial(rowwise, kernels.sort, np.sort, "f32", "f32"),
    "atomics": histogram,
    "f16 polynomial": partial(rowwise, kernels.polynomial, polynomial, "f16", "f16"),
    "bf16 polynomial": partial(rowwise, kernels.polynomial, polynomial, "bf16", "bf16"),
    "f16 toward zero": partial(
        rowwise, kernels.round_toward_zero, lambda x: x.astype(np.float16), "f32", "f16"
    ),
    "MXFP4 GEMM": partial(scaled_product, "e2m1"),
    "MXFP8 GEMM": partial(scaled_product, "e4m3"),
}


def milliseconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return 1e3 * (time.process_time() - start)


def main() -> None:
    print(f"{'':32}{'NumPy ms':>10}{'first ms':>10}{'best ms':>10}{'ratio':>8}")
    for device in DEVICES:
        install(device)
        for name, make in JOBS.items():
            for size in ("small", "large"):
                if not re.search("".join(sys.argv[1:2]), label := f"{name} {size} {device}"):
                    continue
                job = make(size == "large")
                times = [milliseconds(job.launch) for _ in range(6)]
                native = min(milliseconds(job.native) for _ in range(3))
                expected, got = job.native().astype(np.float32), job.out.astype(np.float32)
                np.testing.assert_allclose(got, expected, 0, job.tolerance * np.abs(expected).max())
                best = min(times)
                print(f"{label:32}{native:10.2f}{times[0]:10.0f}{best:10.2f}{best / native:8.1f}")


if __name__ == "__main__":
    main()
