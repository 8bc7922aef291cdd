#!/usr/bin/env python3
"""Deletes each barrier, wait and fence of some kernels in turn, and counts what the checks flag.

It lists each deletion that they accept. It fails if one of those changed the kernel's results.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

from suite_cases import Case, in_new_process, open_driver, read_command_line

PTX_WAIT = re.compile(
    rb"^\s*(?:@!?%\w+\s+)?(bar(?:rier)?(?:\.warp)?\.sync|cp\.async(?:\.bulk)?\.wait_\w+|"
    rb"mbarrier\.try_wait|wgmma\.(?:wait_group|fence)|tcgen05\.wait::\w+|fence\.proxy\.async)"
    rb"([^;]*);",
    re.MULTILINE,
)
AMD_WAIT = re.compile(r"^\t(s_barrier|s_waitcnt|s_nop)\b.*// ([0-9A-F]+):", re.MULTILINE)
S_NOP = (0xBF800000).to_bytes(4, "little")

Mutant = tuple[str, str, bytes]  # What is deleted, its place, and the code without it.


def ptx_mutants(code: bytes) -> Iterator[Mutant]:
    for found in PTX_WAIT.finditer(code):
        # The loop around an mbarrier's wait must still end.
        rest = b""
        if found[1] == b"mbarrier.try_wait":
            rest = b"setp.eq.u32 %s 0, 0;" % found[2].split()[1]
        line = code.count(b"\n", 0, found.start(1)) + 1
        yield found[1].decode(), f"line {line}", code[: found.start()] + rest + code[found.end() :]


def amd_mutants(case: Case) -> Iterator[Mutant]:
    """An `s_nop 0` takes the place of a wait, so that the wait states stay as they were."""
    code = case["code"].read_bytes()
    listing = subprocess.check_output(["llvm-objdump-22", "-d", case["code"]], text=True)
    sections = subprocess.check_output(["llvm-readelf-22", "-SW", case["code"]], text=True)
    start, offset = re.findall(r"\.text +PROGBITS +(\w+) (\w+)", sections)[0]
    for name, address in AMD_WAIT.findall(listing[: listing.rindex("s_endpgm")]):
        at = int(address, 16) - int(start, 16) + int(offset, 16)
        changed = S_NOP
        if name == "s_nop":
            if code[at] == 0:
                continue
            name, changed = "s_nop, one shorter", bytes([code[at] - 1]) + S_NOP[1:]
        yield name, f"{int(address, 16):#x}", code[:at] + changed + code[at + 4 :]


def results(driver: Any, case: Case, code: bytes) -> list[bytes] | None:
    try:
        return [values.tobytes() for values in driver.run(case, code)[0].values()]
    except sys.modules["driver"].DriverError as error:
        if error.call not in ("ModuleLaunchKernel", "DeviceSynchronize"):
            raise
        return None


def run_quietly(libraries: str, case: Case, code: bytes) -> list[bytes] | None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    return results(open_driver(libraries, case, check="all"), case, code)


def main() -> int:
    libraries, cases = read_command_line(__doc__, "(matmul|attention)(?!.*rounding)")
    deleted: Counter[str] = Counter()
    flagged: Counter[str] = Counter()
    missed = 0
    for case in cases:
        code = case["code"].read_bytes()
        right = in_new_process(run_quietly, libraries, case, code)
        if right is None:
            print(f"{case['name']}: left out, because it is flagged as it stands")
            continue
        is_amd = case["device"].startswith("gfx")
        for name, place, mutant in amd_mutants(case) if is_amd else ptx_mutants(code):
            got = in_new_process(run_quietly, libraries, case, mutant)
            deleted[name] += 1
            flagged[name] += got is None
            if got is not None:
                missed += got != right
                verdict = "accepted" if got == right else "MISSED"
                print(f"{case['name']}: {verdict} without {name} at {place}", flush=True)
    for name, count in sorted(deleted.items()):
        print(f"{name:28} {flagged[name]:5} flagged of {count}")
    print(f"{flagged.total()} flagged of {deleted.total()}; {missed} others changed a result")
    return missed != 0


if __name__ == "__main__":
    sys.exit(main())
