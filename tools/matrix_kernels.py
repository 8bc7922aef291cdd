"""Builds kernels around one matrix instruction, and runs them through any libcuda."""

import re
from dataclasses import dataclass

from cuda_driver import Driver

THREADS = 128
BITS = {"b1": 1, "s4": 4, "u4": 4, "s8": 8, "u8": 8, "e4m3": 8, "e5m2": 8, "f16": 16, "bf16": 16}
BITS |= {"tf32": 32, "f32": 32, "s32": 32, "f64": 64}


@dataclass(frozen=True)
class Registers:
    """Registers that hold `words` words of each thread, whose elements are of one type."""

    name: str
    type: str
    words: int

    @property
    def size(self) -> int:
        return 2 if self.type == "f64" else 1

    def __str__(self) -> str:
        return "{" + ", ".join(f"{self.name}{i}" for i in range(self.words // self.size)) + "}"


def shape_of(instruction: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\.m(\d+)n(\d+)k(\d+)", instruction)[0]))


def types_of(instruction: str) -> list[str]:
    return [word for word in instruction.split(".") if word in BITS]


def fragment(name: str, element: str, rows: int, columns: int) -> Registers:
    """A matrix that is spread evenly over a warp."""
    return Registers(name, element, rows * columns * BITS[element] // 1024)


def kernel(body: str, inputs: list[Registers], result: Registers, target: str) -> str:
    """A kernel k(out, in). In both buffers a block has each register of all its threads in turn.

    The body also has %in and %out for the block's part of each, %t for the thread, and %shared.
    """

    def move(registers: Registers, base: str, first: int, line: str) -> list[str]:
        size = registers.size
        return [f"mad.wide.u32 %at, %t, {4 * size}, {base};"] + [
            line.format(32 * size, f"{registers.name}{i}", 4 * THREADS * (first + i * size))
            for i in range(registers.words // size)
        ]

    lines = [
        f".version 8.7\n.target {target}\n.address_size 64",
        ".visible .entry k(.param .u64 out, .param .u64 in) {",
        ".shared .align 1024 .b8 %shared[48128];",
        ".reg .b32 %t, %block, %r<4>; .reg .b64 %in, %out, %at, %x<4>; .reg .pred %p;",
        "mov.u32 %t, %tid.x; mov.u32 %block, %ctaid.x;",
        "ld.param.u64 %in, [in]; ld.param.u64 %out, [out];",
        f"mad.wide.u32 %in, %block, {4 * THREADS * sum(r.words for r in inputs)}, %in;",
        f"mad.wide.u32 %out, %block, {4 * THREADS * result.words}, %out;",
    ]
    for registers in dict.fromkeys([*inputs, result]):
        lines.append(f".reg .b{32 * registers.size} {registers.name}<{registers.words}>;")
    first = 0
    for registers in inputs:
        lines += move(registers, "%in", first, "ld.global.b{} {}, [%at+{}];")
        first += registers.words
    stores = move(result, "%out", 0, "st.global.b{0} [%at+{2}], {1};")
    return "\n".join([*lines, body, *stores, "}"])


def fill_shared(registers: Registers, offset: int = 0) -> str:
    """Copies registers to shared memory, in the order that they have in the input."""
    size = registers.size
    lines = [f"mov.u32 %r0, %shared; mad.lo.u32 %r0, %t, {4 * size}, %r0;"]
    lines += [
        f"st.shared.b{32 * size} [%r0+{offset + 4 * THREADS * size * i}], {registers.name}{i};"
        for i in range(registers.words // size)
    ]
    return "\n".join(lines)


def descriptor(register: str, bits: int) -> str:
    """Makes a matrix descriptor whose address is relative to %shared."""
    return (
        f"mov.u64 {register}, %shared; bfe.u64 {register}, {register}, 4, 14;"
        f"add.u64 {register}, {register}, {bits:#x};"
    )


def warpgroup_product(instruction: str) -> str:
    return (
        "fence.proxy.async; bar.sync 0; wgmma.fence.sync.aligned;\n"
        f"{instruction};\nwgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
    )


def run(driver: Driver, text: str, blocks: int, data: bytes, result: Registers) -> bytes:
    return driver.run(text, blocks, THREADS, data, 4 * THREADS * blocks * result.words)
