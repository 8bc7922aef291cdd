"""Takes the place of the emulator behind tinygrad's mock AMD GPU."""

import ctypes
import functools
import importlib
from collections.abc import Callable
from typing import Any

from ._core import Buffer, Device, Kernel
from .errors import InvalidValue

# The numbers of COMPUTE_PGM_RSRC1 and COMPUTE_PGM_RSRC3, which the mock keeps but does not pass on.
_RSRC1, _RSRC3 = 0x2E12, 0x2E2D
# tinygrad counts LDS in these units on every GPU.
_LDS_UNIT = 512


class _Emulator:
    """Stands for the mock's `remu`, which sets the attributes below and then calls `run_asm`."""

    valid_mem_ranges: set[tuple[int, int]]
    rsrc2: int
    scratch_size: int
    user_data: list[int]
    registers: Any

    def __init__(self, device: Device) -> None:
        self._device = device
        self._ranges: set[tuple[int, int]] = set()
        self._loans: dict[tuple[int, int], Buffer] = {}
        self._load = functools.lru_cache(maxsize=1024)(self._load_kernel)

    def _load_kernel(self, code: bytes, rsrc1: int, rsrc2: int, rsrc3: int, scratch: int) -> Kernel:
        return self._device._load_machine_code(code, rsrc1, rsrc2, rsrc3, scratch).kernel()

    def _follow_mappings(self) -> None:
        for changed in self._ranges ^ self.valid_mem_ranges:
            if self._loans.pop(changed, None) is None:
                address, size = changed
                memory = (ctypes.c_uint8 * size).from_address(address)
                self._loans[changed] = self._device.borrow(memory, "a mapping of the mock GPU")
        self._ranges = set(self._loans)

    def run_asm(self, code: int, size: int, *sizes_and_arguments: int) -> int:
        self._follow_mappings()
        # The mock gives the most scratch that any kernel has asked for; this bit says who uses it.
        scratch = self.scratch_size if self.rsrc2 & 1 else 0
        rsrc1, rsrc3 = self.registers[_RSRC1], self.registers[_RSRC3]
        self._load(ctypes.string_at(code, size), rsrc1, self.rsrc2, rsrc3, scratch).launch(
            code,
            *self.user_data,
            grid=sizes_and_arguments[:3],
            block=sizes_and_arguments[3:6],
            shared_bytes=(self.rsrc2 >> 15 & 0x1FF) * _LDS_UNIT,
        )
        return 0


def install(
    device: Device | None = None, *, patch: Callable[[Any, str, Any], None] = setattr
) -> None:
    """Runs the kernels of DEV=MOCKKFD+AMD::gfx950 on `device`, or else on a new gfx950.

    `patch` makes each change to the mock; with pytest's `monkeypatch.setattr` they are undone.
    """
    device = device or Device("gfx950")
    try:
        mock = importlib.import_module("test.mockgpu.amd.amdgpu")
    except ImportError as error:
        raise InvalidValue(
            f"tinygrad's mock GPU is only in its checkout, which must be on sys.path: {error}"
        ) from error
    if mock.MOCKGPU_ARCH != "cdna4" or device.name != "gfx950":
        raise InvalidValue(
            f"tinygrad's mock GPU is {mock.MOCKGPU_ARCH} and the device is {device.name}, but both "
            "must be gfx950, as with DEV=MOCKKFD+AMD:LLVM:gfx950"
        )
    emulator = _Emulator(device)
    dispatch = mock.PM4Executor._exec_dispatch_direct

    def dispatch_with_registers(queue: Any, words: int) -> None:
        emulator.registers = queue.gpu.regs
        dispatch(queue, words)

    patch(mock, "remu", emulator)
    patch(mock.PM4Executor, "_exec_dispatch_direct", dispatch_with_registers)
