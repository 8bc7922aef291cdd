"""Chooses a config without timing any, since an emulator's times say nothing of a GPU's."""

import functools
import math
from collections.abc import Callable
from typing import Any

import triton
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.autotuner import Autotuner
from triton.runtime.errors import OutOfResources, PTXASError

from .driver import Driver

_FITS, _PASSED_OVER = [0.0] * 3, [math.inf] * 3


def _run_once(launch: Callable[[], None], quantiles: object) -> list[float]:
    launch()
    return _FITS


class _FirstThatFits:
    """Stands in for the timing of each config. It compiles them until one fits, and runs none."""

    def __init__(self, tuner: Any) -> None:
        self._tuner = tuner
        self._found = False

    def __call__(self, *arguments: Any, config: Any, **keywords: Any) -> list[float]:
        if self._found:
            return _PASSED_OVER
        keywords = {**keywords, **config.all_kwargs(), "warmup": True}
        if config.pre_hook is not None:
            config.pre_hook({**self._tuner.nargs, **keywords})
        try:
            self._tuner.fn.run(*arguments, **keywords)._init_handles()
        except (OutOfResources, CompileTimeAssertionFailure, PTXASError):
            return _PASSED_OVER
        self._found = True
        return _FITS


@functools.cache
def take_over() -> None:
    original = Autotuner.run

    @functools.wraps(original)
    def run(tuner: Any, /, *arguments: Any, **keywords: Any) -> Any:
        driver = triton.runtime.driver.active
        if isinstance(driver, Driver):
            # A choice suits one device, and must not reach the disk, where a real GPU would find it.
            choices = vars(tuner).setdefault("_lanewise_choices", {})
            tuner.cache = choices.setdefault((driver.device.name, driver.runs_every_config), {})
            tuner.cache_results = False
            tuner.do_bench = _run_once
            vars(tuner).pop("_bench", None)
            if not driver.runs_every_config:
                tuner._bench = _FirstThatFits(tuner)
        return original(tuner, *arguments, **keywords)

    Autotuner.run = run
