"""Where torch on the CPU would mislead code that was written for torch on a GPU."""

import contextlib
import functools
from types import SimpleNamespace
from typing import Any

import torch

from .driver import Driver


class _DeviceGuard(contextlib.nullcontext[None]):
    """Stands in for `torch.cuda.device`, which refuses the device of a CPU tensor."""

    def __init__(self, device: object) -> None:
        super().__init__()


def describe_gpu(driver: Driver) -> None:
    """Code around Triton kernels asks `torch.cuda` which GPU it has, and must hear of this one."""
    device = driver.device
    major, minor = driver.get_device_capability()
    properties = SimpleNamespace(
        name=f"Lanewise {device.name}",
        gcnArchName=device.name,
        major=major,
        minor=minor,
        total_memory=device.memory_bytes,
        multi_processor_count=device.processors,
        max_threads_per_multi_processor=driver.threads_per_processor,
        shared_memory_per_block_optin=device.shared_bytes,
        warp_size=driver.warp_size,
    )
    torch.cuda.get_device_capability = driver.get_device_capability
    torch.cuda.get_device_name = lambda device=None: properties.name
    torch.cuda.get_device_properties = lambda device=None: properties
    if not torch.cuda.is_available():
        torch.cuda.current_device = lambda: 0
        torch.cuda.device = _DeviceGuard
        torch.cuda.set_device = driver.set_current_device
        torch.cuda.synchronize = driver.synchronize


@functools.cache
def widen_layer_norm() -> None:
    """On a GPU torch sums the gradients of a 16-bit layer norm in f32, and on the CPU in 16 bits.

    As a reference the CPU's result is ten times further from the truth than a correct kernel's.
    """
    original = torch.nn.functional.layer_norm

    @functools.wraps(original)
    def layer_norm(
        input: Any, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5
    ) -> Any:
        if not input.is_cpu or input.dtype not in (torch.float16, torch.bfloat16):
            return original(input, normalized_shape, weight, bias, eps)
        weight, bias = (None if each is None else each.float() for each in (weight, bias))
        return original(input.float(), normalized_shape, weight, bias, eps).to(input.dtype)

    torch.nn.functional.layer_norm = layer_norm
