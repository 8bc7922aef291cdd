"""A kernel for each form of the matrix instructions that sm_90 has, and seeded inputs for it."""

import functools
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from matrix_kernels import (
    BITS,
    THREADS,
    Registers,
    descriptor,
    fill_shared,
    fragment,
    kernel,
    shape_of,
    types_of,
    warpgroup_product,
)

# Each block of a launch has values of one style.
STYLES = ("near", "spread", "tiny", "huge", "zeros", "special", "bits", "full")
EXPONENT_BITS = {"e4m3": 4, "e5m2": 5, "f16": 5, "bf16": 8, "tf32": 8, "f32": 8, "f64": 11}
POOL_BYTES = 8 * 2039
LAYOUTS = ("row", "col")
PAIRS = {
    "fp8": [f"{a}.{b}" for a, b in product(("e4m3", "e5m2"), repeat=2)],
    "8": [f"{a}.{b}" for a, b in product(("s8", "u8"), repeat=2)],
    "4": [f"{a}.{b}" for a, b in product(("s4", "u4"), repeat=2)],
}


def float_code(source: random.Random, element: str, style: str, is_sum: bool) -> int:
    exponent_bits = EXPONENT_BITS[element]
    fraction_bits, top = BITS[element] - 1 - exponent_bits, (1 << exponent_bits) - 1
    bias, sign = top // 2, source.getrandbits(1)
    # Tiny and huge factors are near the square roots of the sums' limits.
    reach = bias if is_sum else bias // 2 + 1
    centre = {"tiny": bias - reach - (0 if is_sum else 3), "huge": bias + reach - 3}.get(
        style, bias
    )
    exponent = centre + source.getrandbits(2) - 1
    fraction = source.getrandbits(fraction_bits)
    if style == "spread":
        exponent += source.getrandbits(4) - 11
    exponent = min(max(exponent, 0), top - 1)
    if style == "full":  # The largest sum that one exponent allows.
        sign, exponent, fraction = 0, bias, (1 << fraction_bits) - 1 - (source.getrandbits(5) == 0)
    if style == "huge" and not is_sum:
        sign = int(source.getrandbits(3) == 0)
    if style in ("zeros", "special") and source.getrandbits(3) < (7 if style == "zeros" else 1):
        exponent, fraction = 0, fraction if source.getrandbits(3) == 0 else 0
    if style == "special" and source.getrandbits(3 if is_sum or element == "f64" else 6) == 0:
        exponent, fraction = top, (0, 0, fraction, (1 << fraction_bits) - 1)[source.getrandbits(2)]
    return (sign << exponent_bits | exponent) << fraction_bits | fraction


@functools.cache
def pool(element: str, style: str, is_sum: bool) -> bytes:
    source = random.Random(f"{element} {style} {is_sum}")
    if element.startswith("positions"):
        codes = [int(digit, 16) for digit in element.split()[1]]
        picks = [codes[source.getrandbits(16) % len(codes)] for _ in range(2 * POOL_BYTES)]
        return bytes(low | high << 4 for low, high in zip(picks[::2], picks[1::2], strict=True))
    if element == "s32" and style not in ("bits", "near"):  # Near the limits, for .satfinite.
        size = 4
        spread = {"tiny": 8, "zeros": 11}.get(style, 17)
        codes = [
            2**31 + source.getrandbits(spread) - 2 ** (spread - 1) for _ in range(POOL_BYTES // 4)
        ]
    elif element in EXPONENT_BITS and style != "bits":
        size = BITS[element] // 8
        codes = [float_code(source, element, style, is_sum) for _ in range(POOL_BYTES // size)]
    else:
        return source.randbytes(POOL_BYTES)
    return b"".join(code.to_bytes(size, "little") for code in codes)


@dataclass(frozen=True)
class Case:
    name: str
    body: str
    inputs: list[Registers]
    result: Registers

    def text(self) -> str:
        return kernel(self.body, self.inputs, self.result, "sm_90a")

    def data(self) -> bytes:
        source, parts = random.Random(self.name), []
        for style, registers in product(STYLES, self.inputs):
            values = pool(registers.type, style, registers.name == "c")
            start, size = source.getrandbits(10) * 8, 4 * THREADS * registers.words
            parts.append((values * (size // POOL_BYTES + 2))[start : start + size])
        return b"".join(parts)


def metadata(element: str, ordered: bool) -> Registers:
    codes = "4e" if element == "tf32" else "489cde" + ("" if ordered else "123678b")
    return Registers("e", f"positions {codes}", 1)


def mma(form: str, selector: int | None = None) -> Case:
    instruction = f"mma.{form}.sync.aligned"
    (m, n, k), (d_type, a_type, b_type, c_type) = shape_of(instruction), types_of(instruction)
    quads = 4 if k == 4 and a_type == "f16" else 1
    a = fragment("a", a_type, quads * m, k if selector is None else k // 2)
    b = fragment("b", b_type, k, quads * n)
    c, d = fragment("c", c_type, quads * m, n), fragment("d", d_type, quads * m, n)
    if selector is None:
        return Case(instruction, f"{instruction} {d}, {a}, {b}, {c};", [a, b, c], d)
    body = f"{instruction} {d}, {a}, {b}, {c}, e0, {selector};"
    return Case(f"{instruction} {selector}", body, [a, b, c, metadata(a_type, "::" in form)], d)


def floating_types(k: int) -> Iterator[tuple[int, str]]:
    """Each floating form's K and the types of D, A and B, given the K of f16."""
    yield from ((k, types) for types in ("f16.f16.f16", "f32.f16.f16", "f32.bf16.bf16"))
    yield k // 2, "f32.tf32.tf32"
    yield from ((2 * k, f"{d}.{pair}") for d, pair in product(("f16", "f32"), PAIRS["fp8"]))


def integer_types(k: int, bits: str) -> Iterator[tuple[int, str]]:
    yield from ((k, f"{s}s32.{pair}") for s, pair in product(("", "satfinite."), PAIRS[bits]))


def mma_form(m: int, k: int, types: str) -> str:
    return f"m{m}n8k{k}.row.col.{types}.{types_of(types)[0]}"


def mma_cases() -> Iterator[Case]:
    for a, b, types in product(LAYOUTS, LAYOUTS, ("f16 f16", "f32 f16", "f32 f32")):
        yield mma(f"m8n8k4.{a}.{b}.{types.replace(' ', '.f16.f16.')}")
    for k, types in (*floating_types(8), *floating_types(16)):
        yield mma(mma_form(16, k, types))
    for (m, k), rounding in product(((8, 4), (16, 4), (16, 8), (16, 16)), ("rn", "rz", "rm", "rp")):
        yield mma(mma_form(m, k, f"{rounding}.f64.f64.f64"))
    for m, size in ((8, 128), (16, 128), (16, 256)):
        for k, types in (*integer_types(size // 8, "8"), *integer_types(size // 4, "4")):
            yield mma(mma_form(m, k, types))
        yield from (mma(mma_form(m, size, "s32.b1.b1") + f".{op}.popc") for op in ("and", "xor"))
    for size, kind in product((16, 32), ("sp", "sp::ordered_metadata")):
        forms = (
            *floating_types(size),
            *integer_types(2 * size, "8"),
            *integer_types(4 * size, "4"),
        )
        for k, types in forms:
            element = types_of(types)[1]
            if element[0] == "e" and (size == 16 or types.startswith("f16")):
                continue
            selectors = (64 if BITS[element] >= 16 else 32) // size
            for selector in range(selectors) if kind == "sp" else [selectors - 1]:
                yield mma(f"{kind}.{mma_form(16, k, types)}", selector)


def wgmma(form: str, swizzle: int, flags: str) -> Case:
    """Flags: A is in (r)egisters and B negated, A is (n)egated, (a) or (b) is transposed, d is
    (z)ero in one block, the selector is (1),
    and the descriptors have (o)dd offsets, or those and a base offset (p)."""
    instruction = f"wgmma.mma_async.{form}.sync.aligned"
    (_, n, _), (d_type, a_type, b_type) = shape_of(instruction), types_of(instruction)
    name = f"{instruction} {swizzle} {flags}".strip()
    source = random.Random(name)
    a, b = Registers("a", a_type, 8), Registers("b", b_type, 9)
    c = fragment("c", d_type, 16, n)
    # A region for each factor is filled with copies of its registers.
    body = [fill_shared(a, offset) for offset in range(0, 12288, 4096)]
    body += [fill_shared(b, offset) for offset in range(12288, 43008, 4608)]
    for register, start in (("%x0", 0), ("%x1", 12288)):
        leading, stride, phase = 512, 1024, 0
        if "o" in flags or "p" in flags:
            start, leading, stride = (x + 16 * source.getrandbits(5) for x in (start, 16, 128))
            start += 128 * source.getrandbits(3)
            phase = source.getrandbits(3) | 1 if "p" in flags else 0
        mode = {0: 0, 128: 1, 64: 2, 32: 3}[swizzle]
        bits = start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | phase << 49 | mode << 62
        body.append(descriptor(register, bits))
    operands = [str(c), str(Registers("a", a_type, 4)) if "r" in flags else "%x0", "%x1"]
    operands += ["e0", str(int("1" in flags))] if form.startswith("sp") else []
    operands += ["%p"] + (
        [] if d_type == "s32" else ["-1" if flag in flags else "1" for flag in "nr"]
    )
    if BITS[a_type] == 16:
        operands += [str(int(factor in flags)) for factor in ("b" if "r" in flags else "ab")]
    body.append(f"setp.ne.u32 %p, %block, {0 if 'z' in flags else 99};")
    body.append(warpgroup_product(f"{instruction} {', '.join(operands)}"))
    return Case(name, "\n".join(body), [a, b, c, metadata(a_type, False)], c)


def wgmma_cases() -> Iterator[Case]:
    for sparse, size in (("", 16), ("sp.", 32)):
        forms = [*floating_types(size), *integer_types(2 * size, "8")]
        for k, types in forms + ([] if sparse else [(256, "s32.b1.b1.and.popc")]):
            yield wgmma(f"{sparse}m64n24k{k}.{types}", 128, "nz")
            yield wgmma(f"{sparse}m64n8k{k}.{types}", 0, "r1" if k <= 32 else "r")
        form = f"{sparse}m64n{{}}k{size}.f32.f16.f16"
        for swizzle, major, offsets in product((0, 32, 64, 128), ("", "ab"), ("", "o", "p")):
            yield wgmma(form.format(72), swizzle, major + offsets)
        yield from (wgmma(form.format(256), 64, flags) for flags in ("a", "rb"))


def wmma_fragment(name: str, element: str, shape: tuple[int, ...]) -> Registers:
    m, n, k = shape
    if element == "f16" and name in "ab":
        return Registers(name, element, 8)
    return fragment(name, element, *{"a": (m, k), "b": (k, n)}.get(name, (m, n)))


def wmma_product(form: str, factor: str, sums: tuple[str, str]) -> Case:
    instruction = f"wmma.mma.{form}.sync.aligned"
    types = (sums[0], factor, factor, sums[1])
    d, a, b, c = (
        wmma_fragment(x, t, shape_of(instruction)) for x, t in zip("dabc", types, strict=True)
    )
    return Case(instruction, f"{instruction} {d}, {a}, {b}, {c};", [a, b, c], d)


def wmma_move(matrix: str, layout: str, shape: str, element: str, shared: bool) -> Case:
    """Every warp loads from, or the first warp stores to, a region of random bytes."""
    registers = wmma_fragment(matrix, element, shape_of(f".{shape}"))
    space, address = (".shared", "[%shared+256]") if shared else ("", "[%in+256]")
    stride = f", {max(64, 256 // BITS[element])}" if shared else ""
    suffix = f"sync.aligned.{layout}.{shape}{space}.{element}"
    memory = Registers("m", "u8", 34 if shared else 4)
    body = fill_shared(memory) + "bar.sync 0;" if shared else ""
    if matrix != "d":
        name = f"wmma.load.{matrix}.{suffix}"
        return Case(name, f"{body}\n{name} {registers}, {address}{stride};", [memory], registers)
    name = f"wmma.store.d.{suffix}"
    body += f"bar.sync 0; setp.lt.u32 %p, %t, 32; @%p {name} {address}, {registers}{stride};"
    body += "bar.sync 0; mad.wide.u32 %at, %t, 4, %in;"
    load = "ld.shared.b32 m{}, [%r0+{}];" if shared else "ld.global.b32 m{}, [%at+{}];"
    body += "\n".join(load.format(i, 4 * THREADS * i) for i in range(memory.words))
    return Case(name, body, [memory, registers], memory)


def wmma_cases() -> Iterator[Case]:
    deep = [("f16", "f16 f32"), ("bf16", ""), ("s8", "s32"), ("u8", "")]
    shapes = {shape: deep for shape in ("m16n16k16", "m8n32k16", "m32n8k16")}
    shapes |= {"m16n16k8": [("tf32", "f32")], "m8n8k4": [("f64", "f64")]}
    shapes |= {"m8n8k32": [("s4", "s32"), ("u4", "")], "m8n8k128": [("b1", "s32")]}
    for shape, (factor, sums) in ((s, entry) for s, entries in shapes.items() for entry in entries):
        layouts = list(product(LAYOUTS, repeat=2)) if BITS[factor] >= 8 else [("row", "col")]
        moves = {(matrix, pair[i], factor) for pair in layouts for i, matrix in enumerate("ab")}
        moves |= set(product("cd", LAYOUTS, sums.split()))
        for (matrix, layout, element), shared in product(sorted(moves), (False, True)):
            yield wmma_move(matrix, layout, shape, element, shared)
        total = {"bf16": "f32", "tf32": "f32", "f64": "f64"}.get(factor, "s32")
        options = {"f64": ("", "rz."), "b1": ("xor.popc.", "and.popc.")}
        for a, b in layouts:
            if factor == "f16":
                for d, c in product(("f16", "f32"), repeat=2):
                    yield wmma_product(f"{a}.{b}.{shape}.{d}.{c}", factor, (d, c))
                continue
            for option in options.get(factor, ("", "satfinite.") if total == "s32" else ("",)):
                form = f"{option}{a}.{b}.{shape}.{total}.{factor}.{factor}.{total}"
                yield wmma_product(form, factor, (total, total))


def all_cases() -> list[Case]:
    return [*mma_cases(), *wgmma_cases(), *wmma_cases()]
