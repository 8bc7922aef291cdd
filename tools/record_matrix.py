#!/usr/bin/env python3
"""Records digests of what a libcuda's matrix instructions give, or checks one against them.

Record on an H100 with its own driver; `make test` checks Lanewise against that recording.
"""

import argparse
import hashlib
import re
from pathlib import Path

from cuda_driver import Driver
from matrix_cases import STYLES, Case, all_cases
from matrix_kernels import run


def digest(driver: Driver, case: Case) -> str:
    output = run(driver, case.text(), len(STYLES), case.data(), case.result)
    return hashlib.sha256(output).hexdigest()[:12]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("record", "check"))
    parser.add_argument("library", help="the path or name of a libcuda.so.1")
    parser.add_argument("digests", type=Path)
    parser.add_argument("-k", default="", metavar="REGEX", help="check only the cases that match")
    arguments = parser.parse_args()
    driver = Driver(arguments.library)
    if arguments.action == "record":
        lines = [f"{digest(driver, case)} {case.name}\n" for case in all_cases()]
        arguments.digests.write_text("".join(lines))
        return 0
    recorded = set(arguments.digests.read_text().splitlines())
    cases = [case for case in all_cases() if re.search(arguments.k, case.name)]
    wrong = [case for case in cases if f"{digest(driver, case)} {case.name}" not in recorded]
    for case in wrong:
        print(f"differs from the recording: {case.name}")
    print(f"{len(cases) - len(wrong)} of {len(cases)} cases match")
    return 1 if wrong or not cases else 0


if __name__ == "__main__":
    raise SystemExit(main())
