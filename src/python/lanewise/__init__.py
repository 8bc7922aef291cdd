"""Runs NVIDIA PTX and AMD gfx942/gfx950 kernels on the CPU, with the hardware's arithmetic."""

from .paths import COMMAND, LIBRARY_FOLDER

# The extension lies beside the drop-ins, where they all find the libraries that they load.
__path__.append(str(LIBRARY_FOLDER))

from . import _core
from ._core import Buffer, Device, Kernel, Module, Parameter, load
from .errors import Error, InvalidValue, KernelFault, ModuleError, NotFound
from .findings import Finding, Occurrence
from .formats import FORMATS, convert, pack, unpack

__version__ = _core.version
DEVICES = tuple(_core.device_names())

__all__ = [
    "COMMAND",
    "DEVICES",
    "FORMATS",
    "LIBRARY_FOLDER",
    "Buffer",
    "Device",
    "Error",
    "Finding",
    "InvalidValue",
    "Kernel",
    "KernelFault",
    "Module",
    "ModuleError",
    "NotFound",
    "Occurrence",
    "Parameter",
    "convert",
    "load",
    "pack",
    "unpack",
]
