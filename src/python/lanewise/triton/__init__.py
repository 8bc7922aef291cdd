"""Runs Triton kernels on an emulated GPU, with CPU tensors."""

import importlib.util
from typing import Literal

import triton

if [int(part) for part in triton.__version__.split(".")[:2]] < [3, 8]:
    raise ImportError(f"Lanewise needs Triton 3.8 or later, and this is {triton.__version__}")

from .. import Device, InvalidValue
from . import autotuning
from .array import Array
from .driver import Driver

__all__ = ["Array", "install"]


def install(
    device: str | Device | None = None, *, autotune: Literal["first", "all"] = "first"
) -> Device:
    """From now on Triton compiles for this GPU, and Lanewise runs what it compiles.

    An autotuned kernel takes its first config that fits the device. With `autotune="all"`, every
    config that fits also runs once, so that a fault in any of them shows.
    """
    if autotune not in ("first", "all"):
        raise InvalidValue(f"autotune is {autotune!r}, but must be 'first' or 'all'")
    if triton.knobs.runtime.interpret:
        raise InvalidValue("with TRITON_INTERPRET set, Triton compiles nothing for Lanewise to run")
    chosen = device if isinstance(device, Device) else Device(device)
    driver = Driver(chosen, runs_every_config=autotune == "all")
    driver.activate()
    autotuning.take_over()
    if importlib.util.find_spec("torch") is not None:
        from . import torch_changes

        torch_changes.describe_gpu(driver)
        torch_changes.widen_layer_norm()
    return chosen
