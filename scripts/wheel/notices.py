"""Prints the licence and the source of all else that the wheel holds. usage: notices.py WORK_FOLDER"""

import importlib.metadata
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# Of these the wheel holds nothing, or nothing that another package does not bring.
NOT_HELD = {"zlib", "libzlib", "dav1d-dev"}


class Notice(NamedTuple):
    title: str
    licence: str
    source: str
    text: str


def from_conda(record: Path, *more_texts: str) -> Notice:
    package = json.loads(record.read_text())
    info = Path(package["extracted_package_dir"], "info")
    texts = [
        path.read_text(errors="replace") for path in sorted(info.glob("licenses/**/*")) if path.is_file()
    ]
    texts += more_texts
    recipe = next(path for name in ("meta", "rendered_recipe") for path in info.glob(f"recipe/{name}.yaml"))
    source = re.search(r"url:[\s-]+(\w+://\S+)", recipe.read_text())
    if not texts or source is None:
        raise SystemExit(f"{info} does not tell the package's licence and source")
    built = f"{source[1]}, as built by conda-forge ({package['build']})"
    return Notice(f"{package['name']} {package['version']}", package["license"], built, "\n".join(texts))


def notices(work: Path) -> Iterator[Notice]:
    version = (work / "ffmpeg/VERSION").read_text().strip()
    yield Notice(
        f"FFmpeg {version}",
        "LGPL-2.1-or-later",
        f"https://ffmpeg.org/releases/ffmpeg-{version}.tar.xz, as built by cuvio's "
        "scripts/wheel/build-ffmpeg, which changes only the names of its symbol versions. Its shared "
        "libraries are in cuvio.libs/, and may be replaced. It is based in part on the work of the "
        "Independent JPEG Group.",
        "\n".join((work / "ffmpeg" / name).read_text() for name in ("LICENSE.md", "COPYING.LGPLv2.1")),
    )
    for record in sorted(work.glob("libraries/conda-meta/*.json")):
        if record.name.rsplit("-", 2)[0] not in NOT_HELD:
            yield from_conda(record)
    # This package has no file with its licence, whose runtime exception covers linking it statically.
    vector = next(work.glob("tools/lib/gcc/*/*/include/c++/vector")).read_text()
    yield from_conda(next(work.glob("tools/conda-meta/libstdcxx-devel_*.json")), vector.partition("/*")[0])

    nanobind = importlib.metadata.distribution("nanobind")
    texts = [file.read_text() for file in nanobind.files or [] if file.name.startswith("LICENSE")]
    title = f"nanobind {nanobind.version}"
    yield Notice(title, "BSD-3-Clause", "https://github.com/wjakob/nanobind", "\n".join(texts))
    headers = (
        (
            "robin-map",
            "Tessil/robin-map",
            Path(str(nanobind.locate_file("nanobind/ext")), "robin_map/include/tsl/robin_map.h"),
        ),
        ("ffnvcodec", "FFmpeg/nv-codec-headers", work / "libraries/include/ffnvcodec/nvEncodeAPI.h"),
    )
    for name, repository, header in headers:
        yield Notice(
            name, "MIT", f"https://github.com/{repository}", header.read_text().partition("*/")[0] + "*/"
        )


def main() -> None:
    held = list(notices(Path(sys.argv[1])))
    print(
        "This wheel holds the following software beside cuvio. The texts of the licences follow the list.\n"
    )
    for each in held:
        print(f"{each.title}\n  Licence: {each.licence}\n  Source: {each.source}")
    for each in held:
        print(f"\n===== {each.title} =====\n\n{each.text}")


if __name__ == "__main__":
    main()
