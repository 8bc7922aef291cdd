#!/usr/bin/env python3
"""Checks Lanewise's converter against MPFR, ml_dtypes and NVIDIA's host functions.

Our converter runs on every code of the source. Rounding keeps order, so where it gives one result
for a run of consecutive codes, an oracle that agrees at both ends agrees throughout. The oracles are
therefore asked about the ends of each run, unless --every-input is given.
"""

import argparse
import collections
import ctypes
import itertools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

import lanewise
from lanewise import FORMATS

Codes = NDArray[Any]
Values = NDArray[np.float64]

ROUNDINGS = ["nearest_even", "toward_zero", "up", "down", "nearest_away", "odd"]  # As in MPFR.
OVERFLOWS = ["special", "saturate", "saturate_finite"]
NO_NAN = {"e2m3", "e3m2", "e2m1"}
NO_SIGN = {"e8m0", "ue4m3"}
HAS_INFINITY = {"f64", "f32", "tf32", "f16", "bf16", "e5m2"}
CHUNK = 1 << 18


@dataclass(frozen=True)
class Conversion:
    source: str
    to: str
    rounding: Any
    overflow: Any

    def __str__(self) -> str:
        return f"{self.source} {self.to} {self.rounding} {self.overflow}"


def facts_of(name: str) -> Any:
    finfo: Any = ml_dtypes.finfo
    return finfo(FORMATS[name])


def as_codes(array: NDArray[Any]) -> Codes:
    return array.view(f"u{array.itemsize}")


def values_of(codes: Codes, name: str) -> Values:
    """Decoded by NumPy and ml_dtypes, so that our own tables play no part."""
    return codes.astype(f"u{FORMATS[name].itemsize}").view(FORMATS[name]).astype(np.float64)


def chunks(source: str, quick: bool) -> Iterator[Codes]:
    """Consecutive codes of one sign, or for a quick check of f32 the places where ties can be."""
    if source == "f32" and quick:
        fractions = [bit << i for i in range(12, 23) for bit in (0, 1, 3, -1, -3)]
        starts = np.arange(512)[:, None] << 23 | np.array(fractions) % 2**23
        yield np.unique((starts[..., None] + [-1, 0, 1]).astype(np.uint32))
        return
    bits = {"tf32": 19, "ue4m3": 7}.get(source, facts_of(source).bits)
    size = min(CHUNK, 2**bits if source in NO_SIGN else 2**bits // 2)
    first = np.arange(size, dtype=f"u{FORMATS[source].itemsize}")
    for start in range(0, 2**bits, size):
        yield (first + start) << 13 if source == "tf32" else first + start


class Oracles:
    """Each gives the results' values and where they count, or None if it lacks the conversion."""

    def __init__(self, library: str) -> None:
        self.library = ctypes.CDLL(library)
        self.all: dict[str, Callable[[Conversion, Codes, Values], tuple[Values, Any] | None]] = {
            "MPFR": self.mpfr,
            "ml_dtypes": self.ml_dtypes,
        }
        if hasattr(self.library, "convert_with_nvidia"):
            self.library.convert_with_nvidia.restype = ctypes.c_bool
            self.all["NVIDIA"] = self.nvidia

    def _round(self, values: Values, to: str, rounding: str) -> Values:
        if rounding in ("nearest_away", "odd"):
            inner = self._round(values, to, "toward_zero")
            outer = np.copysign(self._round(np.abs(values), to, "up"), values)
            away = np.abs(values) >= np.abs(inner + outer) / 2
            even = inner / (outer - inner) % 2 == 0
            return np.where(away if rounding == "nearest_away" else even, outer, inner)
        facts = facts_of(to)
        fraction = 10 if to == "tf32" else facts.nmant
        result = values.copy()
        self.library.round_with_mpfr(
            ctypes.c_void_p(result.ctypes.data),
            ctypes.c_size_t(result.size),
            fraction + 1,
            facts.minexp - fraction,
            ROUNDINGS.index(rounding),
        )
        return result

    def mpfr(self, conversion: Conversion, _: Codes, values: Values) -> tuple[Values, Any] | None:
        """MPFR rounds. The ends of the range follow docs/numerics.md."""
        to, rounding, overflow = conversion.to, conversion.rounding, conversion.overflow
        counts: Any = True
        values = np.abs(values) if to in NO_SIGN else values
        if to == "e8m0":
            # With one bit of precision, only the code says which neighbour is even.
            values = np.maximum(values, 2.0**-127)
            counts = rounding != "nearest_even" or np.frexp(values)[0] != 0.75
            if rounding == "odd":
                return None
        result = self._round(values, to, rounding)
        largest = float(facts_of(to).max)
        largest = float.fromhex("0x1.ffcp127") if to == "tf32" else largest
        inward = (rounding in ("toward_zero", "odd")) | (rounding == "down") & (values > 0)
        inward |= (rounding == "up") & (values < 0)
        saturates = np.isfinite(values) & (inward | (overflow == "saturate_finite"))
        saturates |= overflow == "saturate" or to in NO_NAN
        beyond = np.where(saturates, largest, np.inf if to in HAS_INFINITY else np.nan)
        result = np.where(np.abs(result) > largest, np.copysign(beyond, values), result)
        return result + 0.0 if to.endswith("fnuz") else result, counts

    def ml_dtypes(
        self, conversion: Conversion, _: Codes, values: Values
    ) -> tuple[Values, Any] | None:
        to = conversion.to
        # To e8m0 it rounds ties away, and gives NaN for zero and below.
        rounding = "nearest_away" if to == "e8m0" else "nearest_even"
        if (conversion.rounding, conversion.overflow) != (rounding, "special") or to == "tf32":
            return None
        # It also takes every subnormal f32 above 2^-127 up to 2^-126, where MPFR does not.
        least = 2.0**-126 if to == "e8m0" else 2.0**-1074
        counts = values >= least if to in NO_SIGN else True
        return values.astype(np.float32).astype(FORMATS[to]).astype(np.float64), counts

    def nvidia(self, conversion: Conversion, codes: Codes, _: Values) -> tuple[Values, Any] | None:
        words = codes.astype(np.uint32)
        found = self.library.convert_with_nvidia(
            ctypes.c_void_p(words.ctypes.data),
            ctypes.c_size_t(words.size),
            str(conversion).encode(),
        )
        return (values_of(words, conversion.to), True) if found else None


def questions(conversion: Conversion, quick: bool, every: bool) -> Iterator[tuple[Codes, Codes]]:
    """Inputs to put to the oracles, with our results."""
    inputs, results, waiting = [], [], 0
    for codes in chunks(conversion.source, quick):
        ours = as_codes(
            lanewise.convert(
                codes.view(FORMATS[conversion.source]),
                conversion.to,
                source=conversion.source,
                rounding=conversion.rounding,
                overflow=conversion.overflow,
            )
        )
        if codes.size == CHUNK and not every:
            # A chunk starts at infinity or holds no NaN, so its second code settles the rest.
            last = np.flatnonzero(ours[1:] != ours[:-1])
            ends = np.concatenate([[0, 1, CHUNK - 1], last, last + 1])
            if ends.size < CHUNK:
                codes, ours = codes[ends], ours[ends]
        inputs.append(codes)
        results.append(ours)
        waiting += codes.size
        if waiting >= CHUNK:
            yield np.concatenate(inputs), np.concatenate(results)
            inputs, results, waiting = [], [], 0
    if inputs:
        yield np.concatenate(inputs), np.concatenate(results)


def check(conversion: Conversion, oracles: Oracles, quick: bool, every: bool) -> dict[str, str]:
    """For each oracle that has the conversion, its first disagreement, or else an empty text."""
    nothing = np.empty(0, np.uint32), np.empty(0)
    verdicts = {name: "" for name, ask in oracles.all.items() if ask(conversion, *nothing)}
    for codes, results in questions(conversion, quick, every) if verdicts else ():
        values, ours = values_of(codes, conversion.source), values_of(results, conversion.to)
        for name, verdict in verdicts.items():
            answer = oracles.all[name](conversion, codes, values)
            assert answer is not None
            theirs, counts = answer
            wrong = (as_codes(ours) != as_codes(theirs)) & ~(np.isnan(ours) & np.isnan(theirs))
            # No standard says what a NaN becomes in a format that has none.
            wrong &= counts & ~(np.isnan(values) & (conversion.to in NO_NAN))
            if wrong.any() and not verdict:
                at = wrong.argmax()
                verdicts[name] = f"{codes[at]:#x} gives {ours[at]}, and with {name} {theirs[at]}"
    return verdicts


def main() -> int:
    sources = [name for name in FORMATS if name != "f64"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the built liblanewise_oracles.so")
    parser.add_argument("--from", dest="sources", nargs="+", choices=sources, default=sources)
    parser.add_argument("--to", nargs="+", choices=list(FORMATS), default=list(FORMATS))
    parser.add_argument("--round", nargs="+", choices=ROUNDINGS, default=ROUNDINGS)
    parser.add_argument("--overflow", nargs="+", choices=OVERFLOWS, default=OVERFLOWS)
    parser.add_argument("--oracle", nargs="+", choices=["MPFR", "ml_dtypes", "NVIDIA"])
    parser.add_argument("--quick", action="store_true", help="of f32, only the places of ties")
    parser.add_argument("--every-input", action="store_true")
    options = parser.parse_args()
    oracles = Oracles(options.library)
    if options.oracle:
        oracles.all = {name: oracles.all[name] for name in options.oracle}

    agreed: collections.Counter[str] = collections.Counter()
    failed = False
    for choice in itertools.product(options.sources, options.to, options.round, options.overflow):
        conversion = Conversion(*choice)
        for name, verdict in check(conversion, oracles, options.quick, options.every_input).items():
            agreed[name] += not verdict
            failed |= bool(verdict)
            if verdict:
                print(f"{conversion}: {verdict}", flush=True)
    print("conversions that agree:", ", ".join(f"{n} with {name}" for name, n in agreed.items()))
    return 1 if failed or not agreed else 0


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        sys.exit(main())
