"""The exceptions that Lanewise raises."""

from collections.abc import Iterable

from .findings import Finding


class Error(RuntimeError):
    """`str(error)` is the whole diagnostic, and `kind` classifies it, as "illegal_address" does."""

    def __init__(self, message: str, kind: str = "invalid_value") -> None:
        super().__init__(message)
        self.kind = kind


class InvalidValue(Error, ValueError):
    """A bad argument, setting or launch shape."""


class NotFound(Error, LookupError):
    """The module has no such kernel or variable."""


class ModuleError(Error):
    """A module is malformed, is for another device, or uses something that Lanewise lacks."""


class KernelFault(Error):
    """A kernel went wrong while it ran. The device stays usable."""

    findings: tuple[Finding, ...] = ()
    """What the checks found. With no fault besides them, `kind` is "finding"."""


_KINDS = {
    InvalidValue: "invalid_value invalid_cluster grid_too_large",
    NotFound: "not_found",
    ModuleError: "invalid_ptx invalid_image wrong_target unsupported",
    KernelFault: "illegal_address misaligned_address illegal_instruction stack_overflow assertion "
    "trap deadlock step_limit finding",
}


def make_error(message: str, kind: str, findings: Iterable[tuple[str, str]] = ()) -> Error:
    """The exception for an error of the C++ library. A finding comes as its JSON and its text."""
    error = next((each for each in _KINDS if kind in _KINDS[each].split()), Error)(message, kind)
    if isinstance(error, KernelFault):
        error.findings = tuple(Finding.from_json(line, text) for line, text in findings)
    return error
