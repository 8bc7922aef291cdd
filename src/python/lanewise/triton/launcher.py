"""Loads what Triton compiled, and launches it with Triton's arguments."""

import ctypes
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import triton
from triton.runtime import _allocation
from triton.runtime.cache import get_cache_manager
from triton.runtime.jit import TensorWrapper

from .. import Buffer, Device, InvalidValue, Kernel, ModuleError
from .array import Array
from .descriptors import expand_descriptor

#: These round as Triton's own launcher does: bf16 is a truncated f32.
_FLOATS: dict[str, Callable[[float], bytes]] = {
    "fp16": struct.Struct("e").pack,
    "bf16": lambda value: bytes(ctypes.c_float(value))[2:],
    "fp32": lambda value: bytes(ctypes.c_float(value)),
    "f32": lambda value: bytes(ctypes.c_float(value)),
    "fp64": struct.Struct("d").pack,
}


_WRAPPERS = (TensorWrapper, Array)


def _leaves(name: str, kind: Any, path: tuple[int, ...]) -> Iterator[tuple[str, str, Any]]:
    """The parts of an argument that reach the kernel, each with its name, type and indices."""
    if isinstance(kind, tuple):
        for index, part in enumerate(kind):
            yield from _leaves(f"{name}[{index}]", part, (*path, index))
    elif kind != "constexpr":
        yield f"argument '{name}'", kind, path


def _lend(device: Device, tensor: Any, name: str) -> Buffer | int | None:
    if tensor is None or isinstance(tensor, int):
        return tensor
    while isinstance(tensor, _WRAPPERS):
        tensor = tensor.base
    try:
        return device.borrow(tensor, name)
    except InvalidValue as error:
        if not hasattr(tensor, "is_cpu") and hasattr(tensor, "data_ptr"):
            return int(tensor.data_ptr())
        raise InvalidValue(f"{name}: {error}") from None


def _scratch(device: Device, size: int, alignment: int, allocator: Any) -> Buffer | int | None:
    if size == 0:
        return None
    if allocator is not None:
        memory = allocator(size, alignment, 0)
        # Allocators count on the alignment that every GPU tensor has. A CPU tensor may lack it.
        if memory.data_ptr() % alignment == 0:
            return _lend(device, memory, "the scratch memory")
    return device.allocate(size, "the scratch memory")


class Launcher:
    """Triton makes one for each kernel that it has compiled."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self._count = len(source.signature)
        self._leaves = [
            leaf
            for index, (name, kind) in enumerate(source.signature.items())
            for leaf in _leaves(name, kind, (index,))
        ]
        self._layouts = getattr(metadata, "tensordesc_meta", None) or ()
        self._metadata = metadata
        # Triton gives a driver only the cubin. The PTX is beside it in the cache.
        suffix = "hsaco" if metadata.target.backend == "hip" else "ptx"
        self._path = get_cache_manager(metadata.hash).get_file(f"{source.name[:150]}.{suffix}")
        if self._path is None:
            raise ModuleError(
                f"Triton kept no {suffix} for {source.name}; compile it again without "
                "TRITON_STORE_BINARY_ONLY",
                "unsupported",
            )
        self._loaded: tuple[Device, Kernel] | None = None

    def _kernel_on(self, device: Device) -> Kernel:
        loaded = self._loaded
        if loaded is None or loaded[0] is not device:
            loaded = self._loaded = device, device.load(self._path).kernel(self._metadata.name)
        return loaded[1]

    def _arguments(self, device: Device, values: Sequence[Any], loans: list[object]) -> list[Any]:
        if len(values) != self._count:
            raise InvalidValue(
                f"kernel '{self._metadata.name}' takes {self._count} arguments, not {len(values)}"
            )
        layouts = iter(self._layouts)
        arguments: list[Any] = []
        for name, kind, path in self._leaves:
            value: Any = values
            for index in path:
                value = value[index]
            if kind[0] == "*":
                arguments.append(_lend(device, value, name))
            elif kind.startswith("tensordesc"):
                loans.append(_lend(device, value.base, f"the tensor of {name}"))
                arguments += expand_descriptor(device, value, next(layouts, None))
            else:
                arguments.append(_FLOATS[kind](value) if kind in _FLOATS else value)
        return arguments

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: object,
        function: object,
        packed_metadata: object,
        launch_metadata: object,
        enter_hook: Callable[[object], None] | None,
        exit_hook: Callable[[object], None] | None,
        *values: Any,
    ) -> None:
        device, metadata = triton.runtime.driver.active.device, self._metadata
        if enter_hook is not None:
            enter_hook(launch_metadata)
        if (blocks := int(x) * int(y) * int(z) * metadata.num_ctas) > 0:
            loans: list[object] = []
            self._kernel_on(device).launch(
                *self._arguments(device, values, loans),
                _scratch(
                    device,
                    blocks * metadata.global_scratch_size,
                    metadata.global_scratch_align,
                    _allocation._allocator.get(),
                ),
                _scratch(device, blocks * metadata.profile_scratch_size, 1, None),
                grid=(int(x) * metadata.num_ctas, int(y), int(z)),
                block=metadata.num_warps * metadata.warp_size,
                shared_bytes=metadata.shared,
                cluster=metadata.num_ctas if metadata.num_ctas > 1 else None,
                cooperative=bool(metadata.launch_cooperative_grid),
            )
        if exit_hook is not None:
            exit_hook(launch_metadata)
