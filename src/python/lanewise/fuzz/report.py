"""The result of a sweep, or of some of its shards."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .. import _core
from ..errors import InvalidValue


@dataclass(frozen=True)
class Mismatch:
    """How many mismatches there are of one kind, and the codes of the one with the least input."""

    count: int
    input: int
    scale: int | None
    expected: int
    got: int


class Report:
    """`str(report)` is what the command prints, and `report.json` what it stores."""

    def __init__(self, text: str) -> None:
        self.json = _core.fuzz_merge([text])
        data = json.loads(self.json)
        self.cases: int = data["cases"]
        self.mismatches = {
            found["kind"]: Mismatch(
                found["count"],
                int(found["input"], 16),
                int(found["scale"], 16) if "scale" in found else None,
                int(found["expected"], 16),
                int(found["got"], 16),
            )
            for found in data["mismatches"]
        }
        #: For each subject, the simplest known rule that gave all of its results.
        self.rules: list[str | None] = [next(iter(s["rules"]), None) for s in data["subjects"]]
        self.missing_shards = sorted(set(range(1, data["shard_count"] + 1)) - set(data["shards"]))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Report":
        return cls(Path(path).read_text("utf-8-sig"))

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.json, "utf-8")

    @property
    def ok(self) -> bool:
        """True if all the cases that were tried agree."""
        return not self.mismatches

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return _core.fuzz_text(self.json).rstrip()


def merge(reports: Iterable[Report]) -> Report:
    """Joins shards of one sweep. Any that are still lacking are in `missing_shards`."""
    texts = [report.json for report in reports]
    if not texts:
        raise InvalidValue("there are no reports to merge")
    return Report(_core.fuzz_merge(texts))
