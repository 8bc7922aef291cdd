#!/usr/bin/env python3
"""Measures what all checks together cost, against the interpreter alone on one core."""

import ctypes
import re
import statistics
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from suite_cases import Case, in_new_process, open_driver, read_command_line

LAUNCHES = 3


@dataclass
class Cost:
    seconds: list[float] = field(default_factory=list)
    allocated: int = 0
    grown: int = 0
    """By how many bytes the first launch made the process grow, apart from its code."""


def resident_bytes(name: str) -> int:
    return 1024 * int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(libraries: str, case: Case, checks: str) -> Cost:
    driver, cost = open_driver(libraries, case, check=checks), Cost()
    call = driver.call

    def watched_call(name: str, *arguments: Any) -> None:
        if name == "Malloc":
            cost.allocated += arguments[1].value
        if name != "ModuleLaunchKernel":
            call(name, *arguments)
            return
        if not cost.seconds:
            ctypes.CDLL(None).malloc_trim(0)
            Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        before, start = resident_bytes("VmRSS") - resident_bytes("RssFile"), time.process_time()
        call(name, *arguments)
        call("DeviceSynchronize")
        cost.seconds.append(time.process_time() - start)
        cost.grown = cost.grown or resident_bytes("VmHWM") - resident_bytes("RssFile") - before

    driver.call = watched_call
    driver.run(case, case["code"].read_bytes(), LAUNCHES)
    return cost


def main() -> None:
    libraries, cases = read_command_line(__doc__, "")
    print(
        f"{'case':44} {'plain ms':>9} {'checked ms':>10} {'time':>6} {'arrays MB':>9} {'memory':>6}"
    )
    ratios = []
    for case in cases:
        plain, checked = (in_new_process(measure, libraries, case, c) for c in ("none", "all"))
        ratios.append(min(checked.seconds) / min(plain.seconds))
        print(
            f"{case['name']:44} {min(plain.seconds) * 1e3:9.2f} {min(checked.seconds) * 1e3:10.2f} "
            f"{ratios[-1]:6.1f} {plain.allocated / 1e6:9.2f} "
            f"{(checked.grown - plain.grown) / plain.allocated:6.2f}",
            flush=True,
        )
    print(f"time: geometric mean {statistics.geometric_mean(ratios):.1f}, worst {max(ratios):.1f}")


if __name__ == "__main__":
    main()
