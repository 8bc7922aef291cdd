#!/usr/bin/env python3
"""Copies a conformance suite, with each AMD code object turned into assembly text by LLVM."""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

LOADED = (".text", ".rodata", ".data", ".bss", ".got")
INSTRUCTION = re.compile(
    r"^\t(\S.*?)\s*// ([0-9A-F]+): ([0-9A-F]{8})(?: ([0-9A-F]{8}))?", re.MULTILINE
)
DESCRIPTOR = re.compile(r"^\.amdhsa_kernel .*?^\.end_amdhsa_kernel$", re.MULTILINE | re.DOTALL)
METADATA = re.compile(r"^ *(---$.*?^\.\.\.)$", re.MULTILINE | re.DOTALL)

Lines = dict[int, str]  # by address


def llvm(tool: str, *arguments: str | Path) -> str:
    return subprocess.check_output([f"llvm-{tool}-22", *arguments], text=True)


def signed(value: int, bits: int) -> int:
    return value - (value >> (bits - 1) << bits)


class CodeObject:
    def __init__(self, path: Path) -> None:
        self.path = path
        tables = llvm("readobj", "--elf-output-style=JSON", "-S", "-s", "--dyn-syms", "-r", path)
        self.elf = json.loads(tables)[0]
        self.sections = [entry["Section"] for entry in self.elf["Sections"]]
        self.labels: dict[int, set[str]] = defaultdict(set)

    def label(self, address: int) -> str:
        self.labels[address].add(f".Lat{address:x}:")
        return f".Lat{address:x}"

    def instructions(self) -> Lines:
        """The disassembly, with labels in place of the distances that the linker worked out."""
        found = INSTRUCTION.findall(llvm("objdump", "-d", self.path))
        lines = {int(address, 16): text for text, address, _, _ in found}
        literals = {int(address, 16): int(word, 16) for _, address, _, word in found if word}

        def replace_last(address: int, operand: str) -> None:
            lines[address] = f"{lines[address].rsplit(' ', 1)[0]} {operand}"

        for at, text in lines.items():
            if re.match(r"s_(c?branch|call)\S* (.* )?\d+$", text):
                replace_last(at, self.label(at + 4 + 4 * signed(int(text.split()[-1]), 16)))
            if text.startswith("s_getpc_b64") and lines.get(at + 12, "").startswith("s_addc_u32"):
                target = self.label(at + 4 + signed(literals[at + 4], 32))
                replace_last(at + 4, f"{target}@rel32@lo+4")
                replace_last(at + 12, f"{target}@rel32@hi+12")
        return lines

    def symbols(self) -> dict[str, int]:
        addresses = {}
        for symbol in (entry["Symbol"] for entry in self.elf["Symbols"]):
            name, kind = symbol["Name"]["Name"], symbol["Type"]["Name"].lower()
            addresses[name] = symbol["Value"]
            if kind in ("function", "object") and not name.endswith(".kd"):
                self.labels[symbol["Value"]].add(
                    f'.type "{name}",@{kind}\n.size "{name}", {symbol["Size"]}\n"{name}":'
                )
        return addresses

    def descriptor(self, name: str, address: int) -> str:
        # The disassembler decodes a descriptor only if another symbol follows at once.
        start = next(each["Address"] for each in self.sections if each["Name"]["Name"] == ".rodata")
        with tempfile.NamedTemporaryFile() as copy:
            llvm(
                "objcopy", f"--add-symbol=.end=.rodata:{address - start + 64}", self.path, copy.name
            )
            listing = llvm("objdump", "-D", f"--disassemble-symbols={name}", copy.name)
        return str(DESCRIPTOR.findall(listing)[0])

    def blocks(self) -> dict[int, tuple[str, int]]:
        """The data that is more than bytes, with its size: descriptors and addresses."""
        addresses = self.symbols()
        blocks = {
            at: (self.descriptor(name, at), 64)
            for name, at in addresses.items()
            if name.endswith(".kd")
        }
        for table in self.elf["Relocations"]:
            for entry in (each["Relocation"] for each in table["Relocs"]):
                target = entry["Addend"] + (
                    entry["Symbol"]["Value"] and addresses[entry["Symbol"]["Name"]]
                )
                blocks[entry["Offset"]] = (f".quad {self.label(target)}", 8)
        return blocks

    def data(self, section: Any, blocks: dict[int, tuple[str, int]]) -> Lines:
        start, size = section["Address"], section["Size"]
        content = self.path.read_bytes()[section["Offset"] :]
        if section["Type"]["Name"] == "SHT_NOBITS":
            content = bytes(size)
        lines, at = {}, start
        while at < start + size:
            lines[at], length = blocks.get(at, (f".byte {content[at - start]}", 1))
            at += length
        return lines

    def text(self) -> str:
        match = METADATA.search(llvm("readelf", "--notes", self.path))
        if match is None:
            raise SystemExit(f"{self.path} has no metadata")
        target = re.findall(r"^amdhsa.target: +'?([^'\n]+)", match[1], re.MULTILINE)[0]
        instructions, blocks = self.instructions(), self.blocks()
        out = [f'.amdgcn_target "{target}"']
        for section in self.sections:
            name = section["Name"]["Name"]
            if not name.startswith(LOADED):
                continue
            out.append(".data" if name == ".got" else f".section {name}")
            out.append(f".balign {section['AddressAlignment']}")
            lines = instructions if name == ".text" else self.data(section, blocks)
            for address, line in lines.items():
                out += [*sorted(self.labels.pop(address, ())), f"\t{line}"]
        return "\n".join([*out, ".amdgpu_metadata", match[1], ".end_amdgpu_metadata", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("copy", type=Path, help="a folder to make or to write over")
    arguments = parser.parse_args()
    (arguments.copy / "code").mkdir(parents=True, exist_ok=True)
    shutil.copyfile(arguments.suite / "expected.npz", arguments.copy / "expected.npz")
    for path in (arguments.suite / "code").glob("*.hsaco"):
        (arguments.copy / "code" / f"{path.stem}.s").write_text(CodeObject(path).text())
    cases = (arguments.suite / "cases.jsonl").read_text()
    (arguments.copy / "cases.jsonl").write_text(cases.replace('.hsaco"', '.s"'))


if __name__ == "__main__":
    main()
