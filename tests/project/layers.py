"""Checks that each folder of src/ includes only those above it in docs/architecture.md's table, and that the
program, the Python package and the samples use the public API only."""

import re
from collections.abc import Iterator
from pathlib import Path

from project import ROOT, conclude, sources

SRC = ROOT / "src"
# The one private header that the program and the Python package share with the library.
OPTION_TABLE = "encode/compression_options.hpp"


def includes(path: Path) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*[<"](.*)[>"]', path.read_text(), re.MULTILINE)


def folder_of(path: Path) -> str:
    return path.relative_to(SRC).parts[0]


def layers() -> list[str]:
    section = (ROOT / "docs/architecture.md").read_text().split("## Folders")[1].split("\n## ")[0]
    return [name for name in re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE) if (SRC / name).is_dir()]


def homes_of_public_headers() -> dict[str, str]:
    """A public header belongs to the folder of the file that is named like it and includes it first."""
    homes = {}
    for path in sources("src"):
        header = f"cuvio/{path.stem}.hpp"
        if path.suffix == ".cpp" and includes(path)[:1] == [header] and folder_of(path) != "cli":
            homes[header] = folder_of(path)
    return homes


def upward_includes(order: list[str]) -> Iterator[str]:
    homes = homes_of_public_headers()
    for path in sources("src"):
        own = folder_of(path)
        if own not in order:
            yield f"{path}: docs/architecture.md does not list the folder {own}"
            continue
        for name in includes(path):
            other = homes.get(name, name.split("/")[0])
            if ".." in name or other in order[order.index(own) + 1 :]:
                yield f"{path}: {own} may not include {name}"


def private_uses(order: list[str]) -> Iterator[str]:
    front_ends = sources("src/cli") + sources("python/native")
    for path in front_ends + sources("samples"):
        for name in includes(path):
            if name == OPTION_TABLE and path in front_ends:
                continue
            if ".." in name or name.split("/")[0] in order:
                yield f"{path}: {name} is not public"
        if re.search(r"(?<!std::)\bdetail::|using namespace (cuvio::)?detail", path.read_text()):
            yield f"{path}: cuvio::detail is not public"


conclude([*upward_includes(layers()), *private_uses(layers())])
