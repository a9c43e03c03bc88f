"""Checks what the docs quote: links, figures, error messages and options. usage: references.py CUVIO"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from project import ROOT, conclude, pages, sources

OPTION = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")


def prose_of(page: Path) -> str:
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page: Path) -> list[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def broken_links() -> Iterator[str]:
    for page in pages():
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose_of(page))):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                yield f"{page}: the link to {link} leads nowhere"


def unknown_messages() -> Iterator[str]:
    """In troubleshooting.md the first column quotes messages, with "..." for what varies."""
    files = [*sources("src"), ROOT / "scripts/setup", *ROOT.glob("cmake/*")]
    source = re.sub(r'"\s+"', "", "".join(path.read_text() for path in files))
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/troubleshooting.md").read_text(), re.MULTILINE)
    if not rows:
        yield "docs/troubleshooting.md quotes no message"
    for message in re.findall(r"`(.*?)`", " ".join(rows)):
        if not re.search(".*?".join(re.escape(part) for part in message.split("...")), source):
            yield f"docs/troubleshooting.md: no source has the message: {message}"


def help_of(*command: str) -> str:
    return subprocess.run([*command, "--help"], capture_output=True, text=True, check=True).stdout


def differing_options(program: str) -> Iterator[str]:
    overview = help_of(program)
    commands = re.findall(
        r"^ +([a-z]+) ", overview.upper().partition("SUBCOMMANDS:")[2].lower(), re.MULTILINE
    )
    helps = overview + "".join(help_of(program, command) for command in commands)
    known = set(OPTION.findall(helps))
    documented = set(OPTION.findall((ROOT / "docs/cli.md").read_text()))
    yield from (f"docs/cli.md: the program has no option {name}" for name in sorted(documented - known))
    yield from (f"docs/cli.md: the option {name} is missing" for name in sorted(known - documented))


def stale_chart() -> Iterator[str]:
    tables = (ROOT / "docs/performance.md").read_text()
    for script, chart in (("chart.py", "speed.svg"), ("encoder_chart.py", "encoders.svg")):
        command = [sys.executable, "-B", ROOT / "bench" / script]
        drawn = subprocess.run(command, input=tables, capture_output=True, text=True, check=True).stdout
        if drawn != (ROOT / "docs" / chart).read_text():
            yield f"docs/{chart} is stale: run bench/{script} < docs/performance.md > docs/{chart}"


conclude([*broken_links(), *stale_chart(), *unknown_messages(), *differing_options(sys.argv[1])])
