"""Kernels of the kinds that users bring, for workloads.py. Import it after installing a device."""

# mypy: ignore-errors
# Triton's kernels are not Python: their arguments have no Python types.

import triton
import triton.language as tl


@triton.jit
def attention(out, q, k, v, length, DEPTH: tl.constexpr, TILE: tl.constexpr):
    rows, across = tl.program_id(0) * TILE + tl.arange(0, TILE), tl.arange(0, DEPTH)
    queries = tl.load(q + rows[:, None] * DEPTH + across)
    most, total = tl.full([TILE], -1e30, tl.float32), tl.zeros([TILE], tl.float32)
    sums = tl.zeros([TILE, DEPTH], tl.float32)
    for start in range(0, length, TILE):
        at = (start + tl.arange(0, TILE))[:, None] * DEPTH + across
        scores = tl.dot(queries, tl.load(k + at).T) * 0.125
        new_most = tl.maximum(most, tl.max(scores, 1))
        weights, decay = tl.exp(scores - new_most[:, None]), tl.exp(most - new_most)
        sums = tl.dot(weights.to(tl.float16), tl.load(v + at), sums * decay[:, None])
        most, total = new_most, total * decay + tl.sum(weights, 1)
    tl.store(out + rows[:, None] * DEPTH + across, sums / total[:, None])


@triton.jit
def rowwise(out, x, WORK: tl.constexpr, WIDTH: tl.constexpr):
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    tl.store(out + at, WORK(tl.load(x + at), out.dtype.element_ty))


@triton.jit
def softmax(x, TYPE: tl.constexpr):
    powers = tl.exp(x - tl.max(x))
    return powers / tl.sum(powers)


@triton.jit
def quantise(x, TYPE: tl.constexpr):
    return (x * (224 / tl.max(tl.abs(x)))).to(TYPE)


@triton.jit
def sort(x, TYPE: tl.constexpr):
    return tl.sort(x)


@triton.jit
def polynomial(x, TYPE: tl.constexpr):
    value = x
    for _ in tl.static_range(8):
        value = tl.fma(value, x, x)
    return value


@triton.jit
def round_toward_zero(x, TYPE: tl.constexpr):
    return x.to(TYPE, fp_downcast_rounding="rtz")


@triton.jit
def histogram(sums, bins, x, WIDTH: tl.constexpr):
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    tl.atomic_add(sums + tl.load(bins + at), tl.load(x + at), sem="relaxed")


@triton.jit
def scaled_product(out, a, b, scales, size, FORMAT: tl.constexpr, TILE: tl.constexpr):
    """Both matrices have a row of `size` values for each output, and share their scales."""
    PACKING: tl.constexpr = 2 if FORMAT == "e2m1" else 1
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[:, None]
    sums = tl.zeros([TILE, TILE], tl.float32)
    for start in range(size // TILE):
        codes = start * (TILE // PACKING) + tl.arange(0, TILE // PACKING)
        groups = start * (TILE // 32) + tl.arange(0, TILE // 32)
        sums = tl.dot_scaled(
            tl.load(a + rows * (size // PACKING) + codes),
            tl.load(scales + rows * (size // 32) + groups),
            FORMAT,
            tl.load(b + columns * (size // PACKING) + codes).T,
            tl.load(scales + columns * (size // 32) + groups),
            FORMAT,
            sums,
        )
    tl.store(out + rows * size + columns.T, sums)
