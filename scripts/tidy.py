#!/usr/bin/env python3
"""Runs clang-tidy on .cpp files, with many joined into one translation unit.

clang-tidy spends most of its time in the standard headers, so reading them once a batch is several times
faster than once a file. Findings are reported at their place in the real files.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLANG_TIDY = ROOT / ".toolchain/clang-tidy/bin/clang-tidy"
JOINED = "joined-for-clang-tidy.cpp"
# The flags are GCC's. clang also takes libstdc++ 12's own use of a deprecated function for ours.
CLANG_FLAGS = ["-Wno-unknown-warning-option", "-Wno-deprecated-declarations"]
# Larger batches would leave a core idle at the end, and cost more when they do not compile as one.
MOST_BYTES = 200_000
QUOTED_INCLUDE = re.compile(r'^#include "(.*)"', re.MULTILINE)
UNNAMED_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
# clang-format starts the declarations of a namespace, and nothing else, in the first column.
DECLARED_NAME = re.compile(
    r"^(?![A-Z_]+\(|template|using namespace|namespace)\w[^=({\n]*?\b(\w+)(?: final)? ?(?:[=({\[;]|: )",
    re.MULTILINE,
)
IMPORTED_NAMESPACE = re.compile(r"^(?:using namespace .*|namespace (?!fs )\w+ = .*);", re.MULTILINE)
USING_DECLARATION = re.compile(r"^using (?:\w*::)+(\w+);", re.MULTILINE)


def sources_of(compiled: Path) -> list[Path]:
    """The file itself, or those that a unity build has joined in it."""
    if compiled.parent.name != "Unity":
        return [compiled.resolve()]
    return [Path(name).resolve() for name in re.findall(r'#include "(.*)"', compiled.read_text())]


def read_flags(build: Path) -> dict[Path, list[str]]:
    """The flags that affect parsing and warnings, for each file that the build compiles."""
    flags: dict[Path, list[str]] = {}
    entries = json.loads((build / "compile_commands.json").read_text())
    # Of a file that is compiled twice, the plainer command counts.
    for entry in sorted(entries, key=lambda entry: entry["command"].count("-isystem"), reverse=True):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        own = [
            word
            for word in words
            if word.startswith(("-D", "-I", "-isystem", "-W", "-std")) and word != "-DNDEBUG"
        ]
        flags.update(dict.fromkeys(sources_of(Path(entry["file"])), own))
    return flags


def local_names(text: str) -> set[str]:
    """The names that would clash if another file of the translation unit had them too."""
    names = {name for body in UNNAMED_NAMESPACE.findall(text) for name in DECLARED_NAME.findall(body)}
    names -= set(USING_DECLARATION.findall(text))
    return names | {"main"} if "\nint main(" in text else names


@cache
def names_from_headers(file: Path) -> frozenset[str]:
    """What the project's headers that the file reads declare. Another file's local name could hide one."""
    names: set[str] = set()
    for name in QUOTED_INCLUDE.findall(file.read_text()):
        places = (folder / name for folder in (file.parent, ROOT / "include", ROOT / "src", ROOT / "tests"))
        if header := next((place for place in places if place.exists()), None):
            names.update(DECLARED_NAME.findall(header.read_text()), names_from_headers(header))
    return frozenset(names)


def has_idle_using(text: str) -> bool:
    """Whether a using-declaration looks unused, which a use in another file of the batch would hide."""
    return any(len(re.findall(rf"\b{name}\b", text)) == 1 for name in USING_DECLARATION.findall(text))


def family_of(file: Path) -> tuple[Path, str]:
    """Files are joined if they have the same settings, and much the same headers."""
    settings = next(folder for folder in file.parents if (folder / ".clang-tidy").exists())
    top = file.relative_to(ROOT).parts[0]
    return settings, top if top in ("tests", "python") else "src"


def size_of(batch: list[Path]) -> int:
    return sum(file.stat().st_size for file in batch)


@dataclass
class Batch:
    files: list[Path] = field(default_factory=list)
    local: set[str] = field(default_factory=set)
    shared: set[str] = field(default_factory=set)

    def take(self, file: Path) -> bool:
        local, shared = local_names(file.read_text()), names_from_headers(file)
        if local & (self.local | self.shared) or shared & self.local or size_of(self.files) > MOST_BYTES:
            return False
        self.files.append(file)
        self.local |= local
        self.shared |= shared
        return True


def batches_of(files: list[Path]) -> list[list[Path]]:
    groups: dict[object, list[Batch]] = defaultdict(list)
    for file in files:
        text = file.read_text()
        # A namespace that one file imports would change the meaning of names in the next.
        imported = frozenset(IMPORTED_NAMESPACE.findall(text))
        group = groups[file if has_idle_using(text) else (family_of(file), imported)]
        if not any(batch.take(file) for batch in group):
            group.append(Batch())
            group[-1].take(file)
    return [batch.files for group in groups.values() for batch in group]


def movable_text(file: Path) -> str:
    """The file's text, with full paths for the headers beside it."""

    def in_full(found: re.Match[str]) -> str:
        header = file.parent / found[1]
        return f'#include "{header}"' if header.exists() else found[0]

    return QUOTED_INCLUDE.sub(in_full, file.read_text())


def run_joined(batch: list[Path], flags: list[str]) -> tuple[bool, str]:
    """Whether the files pass as one translation unit, and what clang-tidy says."""
    lines: list[str] = []
    places: list[str] = []
    for file in batch:
        # Each fuzzer has the same entry point.
        text = movable_text(file).replace("LLVMFuzzerTestOneInput", f"fuzz_{len(lines)}")
        own = text.removesuffix("\n").split("\n")
        lines += own
        places += [f"{file}:{number}" for number in range(1, len(own) + 1)]

    # The overlay puts the text beside its sources' .clang-tidy.
    virtual = family_of(batch[0])[0] / JOINED
    with tempfile.TemporaryDirectory() as folder:
        real, overlay = Path(folder, JOINED), Path(folder, "overlay.json")
        real.write_text("\n".join(lines) + "\n")
        root = {"type": "file", "name": str(virtual), "external-contents": str(real)}
        overlay.write_text(json.dumps({"version": 0, "use-external-names": False, "roots": [root]}))
        command = [str(CLANG_TIDY), "--quiet", f"--vfsoverlay={overlay}", str(virtual), "--", *flags]
        done = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
        )

    said = re.sub(r"^\d+ (warning|error).* generated\.\n", "", done.stdout, flags=re.MULTILINE)
    said = re.sub(rf"{re.escape(str(virtual))}:(\d+)", lambda found: places[int(found[1]) - 1], said)
    return done.returncode == 0, said


def check(batch: list[Path], flags_of: dict[Path, list[str]]) -> bool:
    # A file that the build leaves out gets the flags of all the others.
    sources = [file for file in batch if file in flags_of] or list(flags_of)
    flags = list(dict.fromkeys(flag for file in sources for flag in flags_of[file]))
    passed, said = run_joined(batch, [*flags, *CLANG_FLAGS])

    clash = re.search(r"^/.*\[clang-diagnostic-error\]$", said, re.MULTILINE)
    if clash and len(batch) > 1:
        print(f"Checking in halves, which is slower, since the files do not compile as one:\n  {clash[0]}")
        halves = [check(half, flags_of) for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :])]
        return all(halves)
    print(said, end="", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build folder")
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()

    flags_of = read_flags(arguments.build)
    batches = batches_of([file.resolve() for file in arguments.files])
    batches.sort(key=size_of, reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda batch: check(batch, flags_of), batches))
    print(f"clang-tidy: {results.count(False)} of {len(batches)} batches have findings")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
