#!/usr/bin/env python3
"""Runs dot products recorded on NVIDIA GPUs through Lanewise's matrix instructions.

Each .npz file under the folder has rows of raw bits `a`, `b`, `c` and `d`, and the strings `arch`,
`instruction`, `a_format`, `b_format` and `out_format`. A file with block scales also has `sa`, `sb`
and `scale_format`.
"""

import argparse
import multiprocessing
import os
from pathlib import Path
from typing import Any

import numpy as np
from cuda_driver import Driver
from matrix_kernels import (
    BITS,
    THREADS,
    Registers,
    descriptor,
    fill_shared,
    fragment,
    kernel,
    run,
    warpgroup_product,
)

Array = np.ndarray[Any, Any]
WARPS, LINE_BYTES = THREADS // 32, 32
PER_WARP = 8  # Dot product i of a warp is row i of A times column i of B.


def grouped(rows: Array) -> Array:
    """Pads the rows to whole blocks, as [block, warp, row, ...]."""
    padding = [(0, -len(rows) % (WARPS * PER_WARP))] + [(0, 0)] * (rows.ndim - 1)
    return np.pad(rows, padding).reshape(-1, WARPS, PER_WARP, *rows.shape[1:])


def factor_registers(rows: Array) -> list[Array]:
    """The two registers, each [block, thread], that hold 32 bytes of each of a warp's 8 lines."""
    if rows.shape[1] > LINE_BYTES:
        rows = rows[:, 0::2] & 15 | rows[:, 1::2] << 4
    lines = np.pad(rows, [(0, 0), (0, LINE_BYTES // rows.itemsize - rows.shape[1])])
    words = grouped(lines.view(np.uint32))
    return [half.reshape(-1, THREADS) for half in np.split(words, 2, axis=-1)]


def scale_register(rows: Array, thread: int) -> Array:
    """The scales of each line, in the last bytes of one of its four threads."""
    padded = np.zeros((len(rows), 4, 4), np.uint8)
    padded[:, thread, 4 - rows.shape[1] :] = rows
    return grouped(padded.view(np.uint32)).reshape(-1, THREADS)


def narrow_program(file: Any, types: list[str]) -> tuple[str, list[Registers], Registers]:
    """The same as `program`, for the `mma` of sm_120 that has a kind."""
    a, b, c = Registers("a", "b8", 4), Registers("b", "b8", 2), fragment("c", types[0], 16, 8)
    k, names = file["a"].shape[1], ".".join([*types, types[0]])
    start, operands = f"mma.sync.aligned.m16n8k{k}.row.col", f"{c}, {a}, {b}, {c}"
    if "sa" not in file:
        return f"{start}.kind::f8f6f4.{names} {operands};", [a, b, c], c
    count = file["sa"].shape[1]
    kind = f"kind::{'mxf8f6f4' if k == 32 else 'mxf4nvf4'}.block_scale.scale_vec::{count}X"
    scales = f"s0, {{{4 - count}, 1}}, s1, {{{4 - count}, 3}}"
    body = f"{start}.{kind}.{names}.{file['scale_format']} {operands}, {scales};"
    return body, [a, b, c, Registers("s", "b8", 2)], c


def program(instruction: str, types: list[str]) -> tuple[str, list[Registers], Registers]:
    """The kernel's body, its inputs A, B and C, and its result."""
    d_type, a_type, b_type = types
    k, names = 8 * LINE_BYTES // BITS[a_type], ".".join(types)
    a, b = fragment("a", a_type, 16, k), fragment("b", b_type, k, 8)
    c = fragment("c", d_type, 16, 8)
    if instruction == "mma":
        body = f"mma.sync.aligned.m16n8k{k}.row.col.{names}.{d_type} {c}, {a}, {b}, {c};"
    elif instruction == "wmma":  # The left half of its product has the layout of `mma`.
        c = fragment("c", d_type, 16, 16)
        a, b = (Registers(r.name, r.type, 8 if a_type == "f16" else 4) for r in (a, b))
        names = d_type if a_type == "f16" else names
        body = f"wmma.mma.sync.aligned.row.col.m16n16k{k}.{names}.{d_type} {c}, {a}, {b}, {c};"
    else:  # The four warps share B, so each finds its columns in its own quarter of it.
        c = fragment("c", d_type, 16, 8 * WARPS)
        offsets = 4 * THREADS >> 4 << 16 | 4 * 32 >> 4 << 32
        product = f"wgmma.mma_async.sync.aligned.m64n32k{k}.{names} {c}, {a}, %x0, 1, 1, 1"
        body = fill_shared(b) + descriptor("%x0", offsets) + warpgroup_product(product)
    return body, [a, b, c], c


def compute(driver: Driver, file: Any) -> Array:
    instruction = str(file["instruction"])
    types = [str(file[key]) for key in ("out_format", "a_format", "b_format")]
    narrow = str(file["arch"]) == "sm_120" and file["a"].itemsize == 1
    body, inputs, result = narrow_program(file, types) if narrow else program(instruction, types)
    sums = grouped(file["c"])
    a, b, c, *scales = (np.zeros((len(sums), r.words, THREADS), np.uint32) for r in inputs)
    a[:, 0], a[:, 2] = factor_registers(file["a"])
    b[:, 0], b[:, 1] = factor_registers(file["b"])
    for words in scales:
        words[:, 0], words[:, 1] = scale_register(file["sa"], 2), scale_register(file["sb"], 3)

    # Where the diagonal of each warp's tile is, among registers split into elements.
    warp, i = np.indices((WARPS, PER_WARP))
    packed = 4 // sums.itemsize
    element = i % 2 + (4 * warp if instruction == "wgmma" else 0)
    place = np.s_[:, element // packed, (32 * warp + 4 * i + i // 2) * packed + element % packed]
    c.view(sums.dtype)[place] = sums

    target = "sm_90a" if instruction == "wgmma" else "sm_89" if types[1][0] == "e" else "sm_80"
    target = "sm_120a" if narrow else target
    data = np.concatenate([a, b, c, *scales], axis=1).tobytes()
    output = run(driver, kernel(body, inputs, result, target), len(sums), data, result)
    results: Array = np.frombuffer(output, sums.dtype).reshape(len(sums), result.words, -1)[place]
    return results.ravel()[: len(file["d"])]


def check(library: Path, path: Path) -> tuple[int, int]:
    """How many rows match, and how many there are. A process can emulate only one device."""
    file = np.load(path)
    os.environ["LANEWISE_DEVICE"] = str(file["arch"])
    results = compute(Driver(str(library)), file)
    return int((results == file["d"]).sum()), len(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", type=Path, help="the folder that has libcuda.so.1")
    parser.add_argument("vectors", type=Path, help="a folder of .npz files")
    arguments = parser.parse_args()
    paths = sorted(arguments.vectors.rglob("*.npz"))
    library = arguments.libraries.resolve() / "libcuda.so.1"
    with multiprocessing.get_context("fork").Pool(maxtasksperchild=1) as pool:
        outcomes = pool.starmap(check, [(library, path) for path in paths], chunksize=1)
    for path, (good, count) in zip(paths, outcomes, strict=True):
        print(f"{path.relative_to(arguments.vectors)}: {good} of {count} match")
    failed = sum(good != count for good, count in outcomes)
    print(f"{len(paths) - failed} files passed, {failed} failed")
    return 1 if failed or not paths else 0


if __name__ == "__main__":
    raise SystemExit(main())
