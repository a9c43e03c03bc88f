"""Checks that what was written against a release still compiles, and that its command lines still parse."""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from project import ROOT, conclude, syntax_check

RELEASES = ROOT / "tests/release"
OUTPUTS = {"thumbnails": ["out.jpg"], "transcode": ["out.mp4"]}


def broken_programs(options: argparse.Namespace, folder: Path) -> Iterator[str]:
    programs = [path for pattern in ("*/*.cpp", "*/*.cu") for path in sorted(RELEASES.glob(pattern))]
    if not programs:
        yield f"{RELEASES} holds no program"
    for program in programs:
        copy = folder / program.name
        copy.write_text(program.read_text())
        compiler = options.nvcc if program.suffix == ".cu" else options.compiler
        if failure := syntax_check(compiler, copy, options.ffmpeg_folders):
            yield f"{program}: {failure}"


def refusal_of(program: str, command: str, options: list[str], folder: Path) -> str:
    """Empty if the command gets as far as to miss its input, which is after all options have been read."""
    files = [] if command == "selftest" else ["missing.mp4", *OUTPUTS.get(command, [])]
    done = subprocess.run(
        [program, command, *files, *options], cwd=folder, capture_output=True, text=True, check=False
    )
    is_parsed = (done.returncode == 1 and "missing." in done.stderr) if files else done.returncode == 0
    return (
        "" if is_parsed else f"cuvio {command} {' '.join(options)}: status {done.returncode}: {done.stderr}"
    )


def broken_commands(options: argparse.Namespace, folder: Path) -> Iterator[str]:
    lines = [line for path in RELEASES.glob("*/commands.txt") for line in path.read_text().splitlines()]
    if not lines:
        yield f"{RELEASES} holds no command"
    for line in lines:
        commands, _, given = line.partition("#")[0].partition(":")
        for command in commands.split():
            yield refusal_of(options.program, command, given.split(), folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    checks = parser.add_subparsers(required=True)
    programs = checks.add_parser("programs")
    programs.set_defaults(check=broken_programs)
    programs.add_argument("compiler")
    programs.add_argument("nvcc")
    programs.add_argument("ffmpeg_folders", nargs="*")
    commands = checks.add_parser("commands")
    commands.set_defaults(check=broken_commands)
    commands.add_argument("program")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        conclude(options.check(options, Path(folder)))


main()
