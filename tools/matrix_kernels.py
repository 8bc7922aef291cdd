"""Builds kernels around one matrix instruction, and runs them through any libcuda."""

import ctypes
import re
from dataclasses import dataclass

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


class Driver:
    """The first device of a libcuda."""

    def __init__(self, library: str) -> None:
        self.library = ctypes.CDLL(library)
        context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, name)(*arguments):
            raise RuntimeError(f"{name} returned {status}")

    def run(self, text: str, blocks: int, data: bytes, result: Registers) -> bytes:
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuModuleLoadData", ctypes.byref(module), text.encode())
        self.call("cuModuleGetFunction", ctypes.byref(function), module, b"k")
        output = ctypes.create_string_buffer(4 * THREADS * blocks * result.words)
        pointers = [ctypes.c_uint64(), ctypes.c_uint64()]
        for pointer, contents in zip(pointers, (output.raw, data), strict=True):
            self.call("cuMemAlloc_v2", ctypes.byref(pointer), ctypes.c_size_t(len(contents)))
            self.call("cuMemcpyHtoD_v2", pointer, contents, ctypes.c_size_t(len(contents)))
        parameters = (ctypes.c_void_p * 2)(*map(ctypes.addressof, pointers))
        self.call(
            "cuLaunchKernel", function, blocks, 1, 1, THREADS, 1, 1, 0, None, parameters, None
        )
        self.call("cuCtxSynchronize")
        self.call("cuMemcpyDtoH_v2", output, pointers[0], ctypes.c_size_t(len(output)))
        for pointer in pointers:
            self.call("cuMemFree_v2", pointer)
        self.call("cuModuleUnload", module)
        return output.raw
