"""What the pytest plugin does for the route that tinygrad's DEV variable chooses."""

import os
import re

import pytest

from . import tinygrad
from ._core import Device
from .errors import InvalidValue
from .paths import LIBRARY_FOLDER

# A target is [INTERFACE[:INDICES]+]DEVICE[:RENDERER[:ARCHITECTURE]], and a ";" parts two.
_ROUTE = re.compile(r"(?:^|;)(MOCK[^+;]*\+AMD|MOCK[^+;]*\+(?:CUDA|NV)|CUDA|HIP)\b", re.IGNORECASE)


def serve(patch: pytest.MonkeyPatch, device: Device, device_count: int) -> None:
    for route in map(str.upper, _ROUTE.findall(os.environ.get("DEV", ""))):
        if device_count > 1:
            raise InvalidValue("tinygrad picks its GPU once, so run pytest once for each device")
        if device.is_amd != route.endswith(("AMD", "HIP")):
            raise InvalidValue(f"tinygrad's DEV={os.environ['DEV']} does not run on {device.name}")
        if route.endswith("AMD"):
            tinygrad.install(device, patch=patch.setattr)
        elif route == "HIP":
            patch.setenv("HIP_PATH", str(LIBRARY_FOLDER / "libamdhip64.so"))
        elif route != "CUDA":
            patch.setenv("OCELOT_PATH", str(LIBRARY_FOLDER / "libgpuocelot.so"))
