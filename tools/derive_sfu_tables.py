#!/usr/bin/env python3
"""Derives executive/semantics/sfu_tables.inc from a GPU's special function unit.

It runs every reduced input of each function, and writes the tables only if they give every
result. docs/approx.md describes the model.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cuda_driver import Driver
from numpy.typing import NDArray

Integers = NDArray[np.int64]

PLACE_BITS, SUM_BITS, BIAS_BITS = 17, 40, 14
PLACES = np.arange(1 << PLACE_BITS)
FRACTIONS = np.arange(1 << 23)
TURNS_PER_RADIAN = float(np.float32(0.5 / np.pi))
TANH_SEGMENTS = (1, 1, 1, 2, 2, 4, 4, 4, 8, 16, 8)  # In each binade from 2^-8 on.
THREADS = 256
KERNEL = """.version 7.0
.target sm_75
.address_size 64
.visible .entry k(.param .u64 out, .param .u64 in) {{
  .reg .b32 %i, %x;
  .reg .b64 %at;
  mov.u32 %i, %ctaid.x;
  mov.u32 %x, %tid.x;
  mad.lo.u32 %i, %i, {threads}, %x;
  ld.param.u64 %at, [in];
  mad.wide.u32 %at, %i, 4, %at;
  ld.global.b32 %x, [%at];
  {function}.approx.f32 %x, %x;
  ld.param.u64 %at, [out];
  mad.wide.u32 %at, %i, 4, %at;
  st.global.b32 [%at], %x;
  ret;
}}
"""


class Misfit(Exception):
    """The GPU's results are not those of the model."""


def truncated_squares() -> Integers:
    """The sum of the partial products of x^2 that are worth 2^19 or more."""
    total = np.zeros_like(PLACES)
    for i in range(PLACE_BITS):
        for j in range(i + 1):
            if (weight := i + j + (i != j) - 19) >= 0:
                total += (PLACES >> i & PLACES >> j & 1) << weight
    return total


SQUARES = truncated_squares()


@dataclass
class Segment:
    places: Integers
    results: NDArray[np.float32]
    rows: int = 1  # How often its table repeats it.


@dataclass
class Fit:
    linear: int
    quadratic: int
    offsets: range  # Each of these gives every result, as the constant term with its bias.


def fit(segment: Segment, least_step: int) -> Fit:
    """Least squares come close to the coefficients; the results' last places then decide."""
    results = segment.results.astype(np.float64) * 2.0**SUM_BITS
    low = results.astype(np.int64)
    step = np.maximum(np.ldexp(1.0, np.frexp(results)[1] - 24).astype(np.int64), least_step)
    x, square = segment.places, SQUARES[segment.places]
    terms = np.stack([np.ones(len(x)), x / 2**17, square / 2**15])
    _, slope, curve = np.linalg.solve(terms @ terms.T, terms @ (low - low[0] + step / 2))
    nearby = [(i, j) for i in range(-2, 3) for j in range(-4, 5)]
    for i, j in sorted(nearby, key=lambda pair: abs(pair[0]) + abs(pair[1])):
        linear, quadratic = round(slope / 2**17) + i, round(curve / 2**15) + j
        rest = low - linear * x - quadratic * square
        if offsets := range(int(rest.max()), int((rest + step).min())):
            return Fit(linear, quadratic, offsets)
    raise Misfit(f"no quadratic gives the results from {segment.results[0]} on")


def common_bias(fits: list[Fit]) -> int:
    for bias in range(1 << BIAS_BITS):
        if all((bias - each.offsets.start) % (1 << BIAS_BITS) < len(each.offsets) for each in fits):
            return bias
    raise Misfit("the segments share no bias")


class Unit:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver

    def run(self, function: str, inputs: Integers) -> NDArray[np.float32]:
        text = KERNEL.format(function=function, threads=THREADS)
        data = inputs.astype(np.uint32).tobytes()
        output = self.driver.run(text, len(inputs) // THREADS, THREADS, data, len(data))
        return np.frombuffer(output, np.float32)

    def binade(self, function: str, exponent: int, step: int = 1) -> NDArray[np.float32]:
        return self.run(function, FRACTIONS[::step] + (exponent + 127 << 23))

    def equal_segments(self, function: str) -> list[Segment]:
        if function == "rcp":
            return [Segment(PLACES[::2], part) for part in np.split(self.binade(function, 0), 128)]
        if function == "sin":
            radians = ((FRACTIONS + 0.5) / 2**25 / TURNS_PER_RADIAN).astype(np.float32)
            results = self.run(function, radians.view(np.uint32).astype(np.int64))
        elif function == "ex2":
            results = np.ldexp(self.binade(function, 0), -1)
        elif function == "lg2":
            results = self.binade(function, 0)
        else:
            results = np.concatenate([self.binade(function, 0), self.binade(function, 1)])
        segments = [Segment(PLACES, part) for part in results.reshape(-1, len(PLACES))]
        # The unit may give an exact result for a reduced input of zero, without the table.
        segments[0] = Segment(PLACES[1:], segments[0].results[1:])
        return segments

    def tanh_segments(self) -> Iterator[Segment]:
        for exponent, count in enumerate(TANH_SEGMENTS, -8):
            for part in np.split(self.binade("tanh", exponent, 64 // count), count):
                yield Segment(PLACES, part, 16 // count)


def table(unit: Unit, function: str) -> str:
    segments = list(unit.tanh_segments()) if function == "tanh" else unit.equal_segments(function)
    fits = [fit(segment, 16 if function == "lg2" else 1) for segment in segments]
    bias = common_bias(fits)
    rows = []
    for segment, each in zip(segments, fits, strict=True):
        constant = -((bias - each.offsets.start) >> BIAS_BITS)
        rows += [f"{{{constant}, {each.linear}, {each.quadratic}}},"] * segment.rows
    lines = "".join(f"    {' '.join(rows[at : at + 3])}\n" for at in range(0, len(rows), 3))
    return f"\ninline constexpr Table<{len(rows)}> {function}_table{{{bias}, {{\n{lines}}}}};\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path or name of a libcuda.so.1")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    driver = Driver(arguments.library)
    text = f"// Derived from an {driver.name()} by tools/derive_sfu_tables.py.\n"
    text += "// Each table has its bias, and then its segments: see interpolator.h.\n"
    for function in ("rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "tanh"):
        try:
            text += table(Unit(driver), function)
        except Misfit as error:
            raise SystemExit(f"{function}: {error}") from None
    arguments.output.write_text(text)
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
