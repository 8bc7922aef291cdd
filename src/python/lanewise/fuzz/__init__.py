"""Checks a cast on every input, or compares two. It is the engine of `lanewise fuzz`."""

from .report import Mismatch, Report, merge
from .subjects import Function, Kernel, triton_kernel
from .sweep import ShardsLost, cast, diff

__all__ = [
    "Function",
    "Kernel",
    "Mismatch",
    "Report",
    "ShardsLost",
    "cast",
    "diff",
    "merge",
    "triton_kernel",
]
