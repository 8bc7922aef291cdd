"""The things that a sweep can test. Each pickles if its parts do, and so can go to a worker."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..errors import InvalidValue
from ..formats import FORMATS, _bytes_of, _to_numpy


@dataclass(frozen=True)
class Types:
    source: str
    to: str
    scale: str | None


class Kernel:
    """A kernel and how to call it. The keywords are the options of `lanewise fuzz cast`.

    `module` is a path, the module itself as bytes or as text of more than one line, or a loaded
    `lanewise.Kernel`. A file is read now, so workers need not have it.
    """

    def __init__(
        self,
        module: str | bytes | os.PathLike[str] | _core.Kernel,
        name: str = "",
        *,
        device: str = "",
        params: str = "",
        per_thread: int = 0,
        packed: bool = False,
        block: int = 0,
        shared: int = 0,
    ) -> None:
        if not all(0 <= number < 2**32 for number in (per_thread, block, shared)):
            raise InvalidValue("per_thread, block and shared are counts of up to 32 bits")
        file = ""
        if isinstance(module, str) and "\n" in module:
            module = module.encode()
        elif isinstance(module, str | os.PathLike):
            file, module = os.fspath(module), Path(module).read_bytes()
        elif isinstance(module, _core.Kernel) and (name or device):
            raise InvalidValue("a loaded kernel has its name and its device already")
        self.code = module
        self.call = {
            "file": file,
            "kernel": name,
            "device": device or os.environ.get("LANEWISE_DEVICE", ""),
            "params": params,
            "per_thread": per_thread,
            "packed": packed,
            "block": block,
            "shared": shared,
        }

    def bind(self, types: Types) -> tuple[object, dict[str, Any]]:
        return self.code, self.call


def dtype_of(name: str) -> np.dtype[Any]:
    name = name.removesuffix("x2")
    if name in FORMATS:
        return FORMATS[name]
    spelling = ("uint" if name.startswith("u") else "int") + name[1:]
    return np.dtype(getattr(ml_dtypes, spelling, spelling))


@dataclass(frozen=True)
class Function:
    """`function(values)`, or `function(values, scale)`, on NumPy arrays of the formats' dtypes.

    It returns an array of the target's dtype, or of integers of that size, which are its codes.
    With `per_thread`, each input is tried at each position of a group of that many.
    """

    function: Callable[..., Any]
    per_thread: int = 1

    def bind(self, types: Types) -> tuple[object, dict[str, Any]]:
        def run(data: bytearray, scale_code: int) -> NDArray[np.uint8]:
            target = dtype_of(types.to)
            arguments = [np.frombuffer(data, dtype_of(types.source))]
            if types.scale:
                scale = dtype_of(types.scale)
                arguments.append(np.array(scale_code, f"u{scale.itemsize}").view(scale)[()])
            with np.errstate(all="ignore"):
                result = _to_numpy(self.function(*arguments))
            is_codes = result.dtype.kind in "iu" and result.itemsize == target.itemsize
            if result.dtype != target and not is_codes:
                raise InvalidValue(
                    f"the function returned {result.dtype}, but {types.to} needs {target} "
                    f"or its codes as uint{8 * target.itemsize}"
                )
            return _bytes_of(result)

        name = getattr(self.function, "__qualname__", type(self.function).__qualname__)
        return run, {"kernel": name, "per_thread": self.per_thread}


_TRITON_TYPES = {
    "f64": "fp64",
    "f32": "fp32",
    "tf32": "fp32",
    "f16": "fp16",
    "bf16": "bf16",
    "e4m3": "fp8e4nv",
    "e5m2": "fp8e5",
    "e4m3fnuz": "fp8e4b8",
    "e5m2fnuz": "fp8e5b16",
}


def _triton_type(name: str) -> str:
    dtype = dtype_of(name)
    if dtype.kind in "iu":
        return f"{dtype.kind}{8 * dtype.itemsize}"
    return _TRITON_TYPES.get(name, "u8")


def triton_kernel(
    function: Any,
    source: str,
    to: str,
    *,
    scale: str | None = None,
    constants: dict[str, Any] | None = None,
    per_program: int = 1024,
    params: str = "",
    device: str = "",
    packed: bool = False,
) -> Kernel:
    """Compiles a `triton.jit` function whose programs each convert `per_program` elements.

    `constants` gives its constexprs. One that is left without a value is set to `per_program`.
    Formats that Triton lacks arrive as uint8.
    """
    import triton

    from ..triton.driver import Driver

    device = device or os.environ.get("LANEWISE_DEVICE") or "sm_90"
    target = Driver(_core.Device(device), runs_every_config=False).get_current_target()
    fixed = {p.name: p.default for p in function.params if p.is_constexpr and p.has_default}
    fixed |= constants or {}
    unset = [p.name for p in function.params if p.is_constexpr and p.name not in fixed]
    if len(unset) > 1:
        raise InvalidValue(f"give all but one of {', '.join(unset)} in `constants`")
    fixed |= dict.fromkeys(unset, per_program)
    if not unset and per_program not in fixed.values():
        raise InvalidValue(
            f"no constant is {per_program}; say with per_program what a program does"
        )
    names = [p.name for p in function.params if p.name not in fixed]
    if not params:
        second_is_output = len(names) > 1 and names[1].lower().startswith(("out", "dst", "y"))
        params = ("in,out" if second_is_output else "out,in") + (",scales,n" if scale else ",n")
    types = {"out": "*" + _triton_type(to), "in": "*" + _triton_type(source), "scale:f32": "fp32"}
    if scale:
        types |= {"scales": "*" + _triton_type(scale), "scale": _triton_type(scale)}
    words = params.split(",")
    if len(words) != len(names):
        raise InvalidValue(f"({', '.join(names)}) is not of the form ({params}); set `params`")
    given = {name: types.get(word, "i32") for name, word in zip(names, words, strict=True)}
    # As in a launch on whole tensors, which lets Triton convert several elements at once.
    aligned = {
        (function.arg_names.index(name),): [["tt.divisibility", 16]]
        for name, word in zip(names, words, strict=True)
        if word in ("out", "in", "scales", "n")
    }
    signature = {name: given.get(name, "constexpr") for name in function.arg_names}
    warps = min(4, max(1, per_program // (4 * target.warp_size)))
    threads = warps * target.warp_size
    if per_program % threads:
        raise InvalidValue(f"per_program must be a multiple of {threads} on {device}")
    compiled = triton.compile(
        triton.compiler.ASTSource(function, signature, fixed, aligned),
        target=target,
        options={"num_warps": warps},
    )
    module = compiled.asm["ptx"].encode() if target.backend == "cuda" else compiled.asm["hsaco"]
    # Triton adds pointers to scratch memory.
    added = len(_core.Device(device).load(module).kernel().parameters) - len(words)
    return Kernel(
        module,
        device=device,
        params=params + ",0" * added,
        per_thread=per_program // threads,
        packed=packed,
        block=threads,
        shared=compiled.metadata.shared,
    )


def as_subject(thing: Any, types: Types) -> Kernel | Function:
    if isinstance(thing, Kernel | Function):
        return thing
    if isinstance(thing, str | bytes | os.PathLike | _core.Kernel):
        return Kernel(thing)
    if "triton" in sys.modules and isinstance(thing, sys.modules["triton"].JITFunction):
        return triton_kernel(thing, types.source, types.to, scale=types.scale)
    if callable(thing):
        return Function(thing)
    raise TypeError(f"a cast is a kernel, a module or a function, not {type(thing).__name__}")
