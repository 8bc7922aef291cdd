"""Runs cases of a conformance suite, each in a process of its own, through the suite's driver."""

import argparse
import importlib
import json
import multiprocessing
import os
import re
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

Case = dict[str, Any]
Result = TypeVar("Result")


def read_command_line(description: str | None, default_names: str) -> tuple[str, list[Case]]:
    """The folder of the drop-in libraries, and the chosen cases with the full paths of their code."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("libraries", help="the folder that has libcuda.so.1 and libamdhip64.so")
    parser.add_argument("conformance", type=Path, help="the folder that has run.py")
    parser.add_argument("suites", nargs="+", help="folders in it, such as suites/ptx-kernels")
    parser.add_argument("-k", default=default_names, help="a regex for the cases' names")
    options = parser.parse_args()
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(options.conformance))
    importlib.import_module("run")
    cases = []
    for suite in (options.conformance / name for name in options.suites):
        for case in map(json.loads, (suite / "cases.jsonl").read_text().splitlines()):
            if re.search(options.k, case["name"]):
                cases.append(case | {"code": suite / case["code"]})
    return options.libraries, cases


def open_driver(libraries: str, case: Case, **settings: str) -> Any:
    """A process can do this once. A setting `check` stands for LANEWISE_CHECK, and so on."""
    for name, value in ({"threads": "1", "jit": "off"} | settings).items():
        os.environ[f"LANEWISE_{name.upper()}"] = value
    return sys.modules["run"].open_driver(libraries, case["device"])


def in_new_process(work: Callable[..., Result], *arguments: Any) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(work, *arguments).result()
