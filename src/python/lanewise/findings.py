"""What the checks for races, missing waits and unset values report."""

import json
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Occurrence:
    """An instruction, and the lanes that ran it."""

    role: str
    instruction: str
    place: str
    source_file: str | None
    source_line: int | None
    block: tuple[int, int, int]
    wave: int
    lanes: tuple[int, ...]


def _occurrence(fields: dict[str, Any]) -> Occurrence:
    fields = fields | {key: tuple(fields[key]) for key in ("block", "lanes")}
    return Occurrence(**fields)


@dataclass(frozen=True)
class Finding:
    """One example of two instructions that met `count` times. `str` gives it as it is printed."""

    check: str
    kernel: str
    problem: str
    first: Occurrence
    second: Occurrence
    space: str | None
    address: int | None
    bytes: int | None
    count: int
    text: str = field(default="", repr=False, compare=False)

    @classmethod
    def from_json(cls, line: str, text: str = "") -> "Finding":
        """Reads one line of the file that LANEWISE_FINDINGS names."""
        fields = json.loads(line)
        sides = {key: _occurrence(fields[key]) for key in ("first", "second")}
        return cls(**fields | sides, text=text)

    def __str__(self) -> str:
        return self.text or f"{self.check}: {self.problem}"
