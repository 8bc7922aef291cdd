"""Conversions between number formats, and the dense packing of those under a byte."""

import math
from typing import Any, Literal, TypedDict

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from typing_extensions import Unpack

from . import _core
from .errors import InvalidValue

#: The dtype that holds each format. Where two share one, that dtype stands for the first.
FORMATS: dict[str, np.dtype[Any]] = {
    "f64": np.dtype(np.float64),
    "f32": np.dtype(np.float32),
    "tf32": np.dtype(np.float32),
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
    "e5m2": np.dtype(ml_dtypes.float8_e5m2),
    "e4m3fnuz": np.dtype(ml_dtypes.float8_e4m3fnuz),
    "e5m2fnuz": np.dtype(ml_dtypes.float8_e5m2fnuz),
    "e2m3": np.dtype(ml_dtypes.float6_e2m3fn),
    "e3m2": np.dtype(ml_dtypes.float6_e3m2fn),
    "e2m1": np.dtype(ml_dtypes.float4_e2m1fn),
    "e8m0": np.dtype(ml_dtypes.float8_e8m0fnu),
    "ue4m3": np.dtype(ml_dtypes.float8_e4m3fn),
}
_NAMES = {dtype: name for name, dtype in reversed(FORMATS.items())}


class Rules(TypedDict, total=False):
    """How a conversion rounds. The first choice of each rule is its default."""

    rounding: Literal[
        "nearest_even", "toward_zero", "down", "up", "nearest_away", "odd", "stochastic"
    ]
    overflow: Literal["special", "saturate", "saturate_finite"]
    nan: Literal["propagate", "canonical"]
    flush_inputs: bool
    flush_outputs: bool
    #: For stochastic rounding, a word of 32 random bits for each value.
    random: Any


def _dtype_of(name: str) -> np.dtype[Any]:
    if name not in FORMATS:
        raise InvalidValue(f"unknown format {name!r}; the formats are {', '.join(FORMATS)}")
    return FORMATS[name]


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _to_numpy(values: Any) -> NDArray[Any]:
    if hasattr(values, "data_ptr"):
        import torch

        # torch cannot hand NumPy its narrow floats, but names them as ml_dtypes does.
        name = str(values.dtype).removeprefix("torch.")
        words = values.detach().view(getattr(torch, f"int{8 * values.element_size()}"))
        values = words.numpy().view("uint8" if name.endswith("_x2") else name)
    elif hasattr(values, "__dlpack__") and not hasattr(values, "__array__"):
        values = np.from_dlpack(values)
    array: NDArray[Any] = np.asarray(values)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def _read(values: Any, source: str | None) -> tuple[NDArray[Any], str]:
    """The values as an array of their format's dtype, and that format."""
    array = _to_numpy(values)
    is_integer = array.dtype.kind in "iub" or array.size == 0 and array.dtype not in _NAMES
    if source is None and array.dtype in _NAMES:
        return array, _NAMES[array.dtype]
    if source is None:
        if not is_integer:
            raise InvalidValue(f"no format has the dtype {array.dtype}")
        if array.size and max(int(array.max()), -int(array.min())) > 2**53:
            raise InvalidValue("an integer beyond 2^53 would be rounded twice")
        return array.astype(np.float64), "f64"
    dtype = _dtype_of(source)
    if array.dtype == dtype:
        return array, source
    if not is_integer:
        raise InvalidValue(f"codes of {source} are integers or {dtype}, not {array.dtype}")
    if array.dtype.itemsize == dtype.itemsize:
        array = array.view(f"u{dtype.itemsize}")
    bits = _core.format_bits(source)
    if array.size and (int(array.min()) < 0 or int(array.max()) >> bits):
        raise InvalidValue(f"codes of {source} are from 0 to {2**bits - 1:#x}")
    return array.astype(f"u{dtype.itemsize}", copy=False).view(dtype), source


def convert(
    values: Any, to: str, *, source: str | None = None, **rules: Unpack[Rules]
) -> NDArray[Any]:
    """Rounds each value once, into an array of the dtype `FORMATS[to]`.

    The format of `values` follows from their dtype. If `source` names it, integers are its codes.
    """
    if unknown := rules.keys() - Rules.__annotations__.keys():
        raise TypeError(f"unknown rule {min(unknown)!r}")
    array, source = _read(values, source)
    rounding = rules.get("rounding", "nearest_even")
    random = np.empty(0, np.uint32)
    if (rounding == "stochastic") != ("random" in rules):
        raise InvalidValue("stochastic rounding and `random` go together")
    if "random" in rules:
        words, _ = _read(rules["random"], "f32")
        random = np.ascontiguousarray(np.broadcast_to(words.view(np.uint32), array.shape))
    result = np.empty(array.shape, _dtype_of(to))
    _core.convert(
        _bytes_of(array),
        source,
        _bytes_of(result),
        to,
        rounding,
        rules.get("overflow", "special"),
        rules.get("nan", "propagate"),
        rules.get("flush_inputs", False),
        rules.get("flush_outputs", False),
        random.reshape(-1),
    )
    return result


def _rows(array: NDArray[Any]) -> NDArray[np.uint8]:
    return _bytes_of(array).reshape(math.prod(array.shape[:-1]), array.shape[-1] * array.itemsize)


def pack(
    values: Any, to: str, *, source: str | None = None, **rules: Unpack[Rules]
) -> NDArray[np.uint8]:
    """Converts the values, and lays each row of the last axis out as a GPU keeps it in memory.

    The first value takes the lowest bits, and zeros fill a row's last byte.
    """
    array, source = _read(values, source)
    codes = np.atleast_1d(
        array if source == to and not rules else convert(array, to, source=source, **rules)
    )
    bits = _core.format_bits(to)
    if bits not in (4, 6):
        return np.array(codes, order="C").view(np.uint8)
    packed = np.empty((*codes.shape[:-1], (codes.shape[-1] * bits + 7) // 8), np.uint8)
    _core.pack(_rows(codes), _rows(packed), bits)
    return packed


def unpack(data: Any, source: str, count: int | None = None) -> NDArray[Any]:
    """The inverse of `pack`: the first `count` values of each row, or else all that it holds."""
    dtype = _dtype_of(source)
    array = np.atleast_1d(_to_numpy(memoryview(data) if isinstance(data, bytes) else data))
    if array.dtype.kind not in "iu" or not (hasattr(data, "dtype") or array.itemsize == 1):
        raise InvalidValue("packed data is bytes, or an array of integers")
    rows = _rows(array)
    bits = _core.format_bits(source)
    bits = bits if bits in (4, 6) else 8 * dtype.itemsize
    most = rows.shape[1] * 8 // bits
    if count is None and bits >= 8 and rows.shape[1] % dtype.itemsize:
        raise InvalidValue(f"a row of {rows.shape[1]} bytes ends inside a value of {source}")
    count = most if count is None else count
    if not 0 <= count <= most:
        raise InvalidValue(f"a row holds {most} values of {source}, not {count}")
    codes = np.empty((*array.shape[:-1], count), dtype)
    if bits < 8:
        _core.unpack(rows, _rows(codes), bits)
    else:
        _rows(codes)[:] = rows[:, : count * dtype.itemsize]
    return codes
