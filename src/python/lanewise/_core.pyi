from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

_Source: TypeAlias = str | bytes | PathLike[str]
_Size: TypeAlias = int | Sequence[int]
_Bytes: TypeAlias = NDArray[np.uint8]

version: str

class Buffer:
    """Device memory. As an argument, it stands for its address."""

    @property
    def address(self) -> int: ...
    @property
    def size(self) -> int: ...
    def view(self, dtype: DTypeLike = "uint8") -> NDArray[Any]:
        """The same memory as a flat array."""

class Parameter:
    @property
    def name(self) -> str: ...
    @property
    def type(self) -> str: ...
    @property
    def offset(self) -> int: ...
    @property
    def size(self) -> int: ...

class Kernel:
    @property
    def name(self) -> str: ...
    @property
    def parameters(self) -> list[Parameter]: ...
    @property
    def shared_bytes(self) -> int: ...
    @property
    def max_threads(self) -> int: ...
    @property
    def required_block(self) -> tuple[int, int, int] | None: ...
    def launch(
        self,
        *arguments: object,
        grid: _Size = 1,
        block: _Size | None = None,
        shared_bytes: int = 0,
        cluster: _Size | None = None,
        cooperative: bool = False,
    ) -> None:
        """Returns when the grid has finished. Arrays are used in place, within their bounds."""

class Module:
    @property
    def device(self) -> Device: ...
    @property
    def target(self) -> str: ...
    @property
    def kernel_names(self) -> list[str]: ...
    def kernel(self, name: str = "") -> Kernel:
        """Takes a symbol or a C++ name. With no name, the module must have only one kernel."""
    def variable(self, name: str) -> Buffer: ...

class Device:
    """One GPU model with its memory. What is not given comes from the LANEWISE_ variables."""

    def __init__(
        self,
        name: str | None = None,
        *,
        threads: int | None = None,
        checks: str | None = None,
        step_limit: int | None = None,
        heap_bytes: int | None = None,
    ) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def is_amd(self) -> bool: ...
    @property
    def version(self) -> int: ...
    @property
    def shared_bytes(self) -> int: ...
    @property
    def processors(self) -> int: ...
    @property
    def memory_bytes(self) -> int: ...
    def allocate(self, size: int, name: str = "") -> Buffer:
        """Zeroed bytes, aligned to 256."""
    def borrow(self, array: object, name: str = "") -> Buffer:
        """Lets kernels reach an array that is not among their arguments, while the result lives."""
    def load(self, source: _Source, name: str | None = None) -> Module:
        """Takes a path, or the module itself as bytes or as text of more than one line."""
    def tensor_map(
        self,
        type: int,
        address: int,
        sizes: Sequence[int],
        strides: Sequence[int],
        box: Sequence[int],
        *,
        steps: Sequence[int] = (),
        interleave: int = 0,
        swizzle: int = 0,
        promotion: int = 0,
        fill: int = 0,
        lower: Sequence[int] = (),
        upper: Sequence[int] = (),
    ) -> bytes:
        """A TMA descriptor, from the numbers that `cuTensorMapEncodeTiled` takes.

        With the corners `lower` and `upper` it is for im2col, and `box` is (channels, pixels).
        """
    def _load_machine_code(
        self, code: bytes, rsrc1: int, rsrc2: int, rsrc3: int, scratch_bytes: int, /
    ) -> Module: ...

def load(source: _Source, name: str | None = None) -> Module:
    """`Device.load` on a new device: LANEWISE_DEVICE, or else one that runs the module."""

def device_names() -> list[str]: ...
def format_bits(name: str, /) -> int: ...
def convert(
    input: _Bytes,
    source: str,
    output: _Bytes,
    to: str,
    rounding: str,
    overflow: str,
    nan: str,
    flush_inputs: bool,
    flush_outputs: bool,
    random: NDArray[np.uint32],
    /,
) -> None: ...
def pack(codes: _Bytes, packed: _Bytes, bits: int, /) -> None: ...
def unpack(packed: _Bytes, codes: _Bytes, bits: int, /) -> None: ...
def fuzz_sweep(
    options: str,
    subjects: list[tuple[object, str]],
    shard: int,
    shard_count: int,
    threads: int,
    progress: Callable[[float], object] | None,
    /,
) -> str: ...
def fuzz_merge(reports: list[str], /) -> str: ...
def fuzz_text(report: str, /) -> str: ...
