"""Runs a sweep here, or as shards on an executor."""

import json
import numbers
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from typing_extensions import Unpack

from .. import _core
from ..errors import Error, InvalidValue
from .report import Report
from .subjects import Function, Kernel, Types, as_subject

_ATTEMPTS = 3
_USUAL_SHARDS = 64


class Options(TypedDict, total=False):
    """docs/fuzz.md describes each."""

    rounding: str
    overflow: Literal["special", "saturate", "saturate_finite"]
    saturate: bool
    nan: Literal["any", "propagate", "canonical"]
    flush_inputs: bool
    flush_outputs: bool
    scale: str
    scale_op: Literal["multiply", "divide"]
    effort: Literal["quick", "normal", "exhaustive"]
    samples: int
    seed: int
    #: An integer is a code, and a float a value.
    only_inputs: Iterable[float]
    only_scales: Iterable[float]
    executor: Executor
    shards: int
    #: They count from 1.
    only_shards: Iterable[int]
    threads: int
    #: Called now and then with the share of the work that is done, from 0 to 1.
    progress: Callable[[float], object]


class ShardsLost(Error):
    """The executor could not finish. `report` has the shards that it did finish, if any."""

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message, "cancelled")
        self.report = report


@dataclass(frozen=True)
class _Job:
    subjects: list[Kernel | Function]
    types: Types
    options: str
    shards: int
    threads: int


def _run_shard(
    job: _Job, shard: int, attempt: int = 0, progress: Callable[[float], object] | None = None
) -> str:
    """`attempt` keeps an executor that caches results from answering a retry with the failure."""
    bound = [subject.bind(job.types) for subject in job.subjects]
    tested = [(code, json.dumps(call)) for code, call in bound]
    return _core.fuzz_sweep(job.options, tested, shard, job.shards, job.threads, progress)


def _run_here(job: _Job, shards: list[int], progress: Callable[[float], object]) -> list[str]:
    reports: list[str] = []
    for shard in shards:
        reports.append(
            _run_shard(job, shard, 0, lambda share: progress((len(reports) + share) / len(shards)))
        )
    return reports


def _run_on(
    executor: Executor, job: _Job, shards: list[int], progress: Callable[[float], object]
) -> list[str]:
    """A shard is tried again unless Lanewise itself refused it, since that would only recur."""
    reports: list[str] = []
    running: dict[Future[str], tuple[int, int]] = {}
    cause: BaseException | None = None

    def submit(shard: int, attempt: int) -> None:
        nonlocal cause
        try:
            running[executor.submit(_run_shard, job, shard, attempt)] = shard, attempt
        except BrokenExecutor as error:
            cause = error

    try:
        for shard in shards:
            submit(shard, 1)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                shard, attempt = running.pop(future)
                try:
                    reports.append(future.result())
                except Error:
                    raise
                except Exception as error:  # noqa: BLE001 - each executor has errors of its own.
                    cause = error
                    if attempt < _ATTEMPTS:
                        submit(shard, attempt + 1)
                progress(len(reports) / len(shards))
    finally:
        for future in running:
            future.cancel()
    if len(reports) < len(shards):
        lost = f"{len(shards) - len(reports)} of {len(shards)} shards did not finish: {cause!r}"
        raise ShardsLost(lost, Report(_core.fuzz_merge(reports)) if reports else None) from cause
    return reports


def _engine_options(source: str, to: str, options: Options) -> str:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unknown option {min(unknown)!r}")
    given: dict[str, Any] = dict(options)
    for name in ("samples", "seed", "shards", "threads"):
        if not 0 <= given.get(name, 0) < (2**63 if name in ("samples", "seed") else 2**32):
            raise InvalidValue(f"{name} is out of range")
    for name in ("executor", "shards", "only_shards", "threads", "progress"):
        given.pop(name, None)
    if given.pop("saturate", False) and given.setdefault("overflow", "saturate") != "saturate":
        raise InvalidValue("give saturate or overflow, not both")
    for name in {"only_inputs", "only_scales"} & given.keys():
        given[name] = [
            f"{int(x):#x}" if isinstance(x, numbers.Integral) else repr(float(x))
            for x in given[name]
        ]
        if not given[name]:
            raise InvalidValue(f"{name} is empty")
    given["round"] = given.pop("rounding", "nearest_even")
    return json.dumps(given | {"from": source, "to": to})


def _sweep(things: list[Any], source: str, to: str, options: Options) -> Report:
    types = Types(source, to, options.get("scale"))
    engine_options = _engine_options(source, to, options)
    subjects = [as_subject(thing, types) for thing in things]
    executor = options.get("executor")
    count = options.get("shards", 1 if executor is None else _USUAL_SHARDS)
    shards = sorted(set(options.get("only_shards", range(1, count + 1))))
    if not shards or shards[0] < 1 or shards[-1] > count:
        raise InvalidValue(f"the shards to run must be from 1 to {count}")
    # A function need not be safe to call from several threads, and an executor has its own.
    serial = executor is not None or any(isinstance(each, Function) for each in subjects)
    job = _Job(subjects, types, engine_options, count, options.get("threads", int(serial)))
    progress = options.get("progress", lambda share: None)
    reports = (
        _run_here(job, shards, progress)
        if executor is None
        else _run_on(executor, job, shards, progress)
    )
    return Report(_core.fuzz_merge(reports))


def cast(subject: Any, source: str, to: str, **options: Unpack[Options]) -> Report:
    """Compares a kernel, a Triton kernel or a function on arrays with the exact conversion."""
    return _sweep([subject], source, to, options)


def diff(a: Any, b: Any, source: str, to: str, **options: Unpack[Options]) -> Report:
    """Compares two of them. In the report's mismatches, `expected` is from `a` and `got` from `b`."""
    return _sweep([a, b], source, to, options)
