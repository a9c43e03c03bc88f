"""Tries every fenced block of the README and the docs, and fails on one that it cannot account for.

usage: examples.py BUILD_DIR [FFMPEG_INCLUDE_DIR...]

cpp     Compiled by nvcc and by the C++ compiler. A page's blocks are the statements of one function, so each
        sees those before it, and the names in given.hpp. A block with a main() stands by itself.
sh      Each command is run on tiny clips, with a file in place of a URL. Those that would build the project
        again or change the system are checked against the project's files instead: see CHECKED.
cmake   Configured as part of an application's project, against the installed package.
python  Run by the Python package's own tests.
text    Not code.
"""

import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from project import ROOT, conclude, failure_of, pages, syntax_check

BUILD = Path(sys.argv[1]).resolve()
HERE = Path(__file__).parent
APPLICATION = "#include <cuvio/version.hpp>\nint main() { return cuvio::version().empty(); }\n"


@dataclass
class Block:
    page: Path
    line: int
    language: str
    text: str

    def blame(self, problem: str) -> str:
        return f"{self.page}:{self.line}: {problem}" if problem else ""


def blocks() -> Iterator[Block]:
    for page in pages():
        text = page.read_text()
        for found in re.finditer(r"^ *(```|~~~)(.*)\n((?:.*\n)*?) *\1 *$", text, re.MULTILINE):
            yield Block(page, text.count("\n", 0, found.start(3)) + 1, found[2].strip(), found[3])


def cached(name: str) -> str:
    return re.findall(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[0]


# ---- C++


def as_program(examples: list[Block]) -> str:
    parts = [f'#include "{HERE / "given.hpp"}"']
    parts += re.findall(r"^#include .*", "".join(block.text for block in examples), re.MULTILINE)
    for warning in ("unused-variable", "unused-but-set-variable"):
        parts.append(f'#pragma GCC diagnostic ignored "-W{warning}"')
    parts.append("#ifdef __NVCC__\n#pragma nv_diag_suppress 177, 550\n#endif")

    def code(block: Block) -> str:
        return f'#line {block.line} "{block.page}"\n' + re.sub(r"(?m)^#include .*", "", block.text)

    for number, (_, of_page) in enumerate(groupby(examples, lambda block: block.page)):
        statements = []
        for block in of_page:
            if "int main(" in block.text:
                whole = code(block).replace("int main(", "int program(")
                parts.append(
                    f'#pragma GCC diagnostic ignored "-Wreturn-type"\nnamespace at_{number}_{block.line} {{'
                )
                parts.append(f"#ifdef __NVCC__\n#pragma nv_diag_suppress 940\n#endif\n{whole}}}")
            else:
                statements.append("{\n" + code(block))
        body = "".join(statements) + "}" * len(statements)
        parts.append(f"void page_{number}([[maybe_unused]] void* pointer) {{{body}}}")
    return "\n".join(parts) + "\n"


def compile_examples(examples: list[Block], folder: Path) -> Iterator[str]:
    program = as_program(examples)
    folders = [cached("CUVIO_CUDA_INCLUDE_DIR"), *sys.argv[2:]]
    source = folder / "examples.cpp"
    source.write_text(program)
    yield syntax_check(cached("CUVIO_NVCC"), source, folders)
    source.write_text(re.sub(r"<<<.*?>>>", "", program))
    yield syntax_check(cached("CMAKE_CXX_COMPILER"), source, folders)


# ---- Commands that are checked


def check_script(words: list[str]) -> str:
    script = ROOT / words[0]
    if not os.access(script, os.X_OK):
        return f"there is no script {words[0]}"
    unknown = [word for word in words if word.startswith("--") and word not in script.read_text()]
    return f"{words[0]} does not know {unknown}" if unknown else ""


def check_configuration(words: list[str]) -> str:
    presets = [
        each["name"] for each in json.loads((ROOT / "CMakePresets.json").read_text())["configurePresets"]
    ]
    if "--preset" in words and words[words.index("--preset") + 1] not in presets:
        return f"the presets are {presets}"
    cache = (BUILD / "CMakeCache.txt").read_text()
    unknown = [name for name in re.findall(r"-D(\w+)", " ".join(words)) if f"\n{name}:" not in cache]
    return f"the build has no option {unknown}" if unknown else ""


def check_benchmark(words: list[str]) -> str:
    name = Path(words[0]).name.removeprefix("bench_")
    return "" if (ROOT / f"bench/{name}.cpp").exists() else f"there is no benchmark {name}"


def tried_by(script: str, sign: str) -> Callable[[list[str]], str]:
    return lambda _: "" if sign in (ROOT / script).read_text() else f"{script} no longer tries this"


CHECKED: dict[str, Callable[[list[str]], str]] = {
    r"(scripts|bench|media|tests|\.ci)/": check_script,
    r"(cmake|ctest) (--preset|--build)": check_configuration,
    r"build/bin/bench_": check_benchmark,
    r"cpack --config build/CPackConfig\.cmake": tried_by(
        "tests/package/run", 'cpack --config "$build/CPackConfig'
    ),
    r"sudo apt install \./build/cuvio_\*\.deb": tried_by("tests/package/run", "dpkg-deb -x deb/cuvio_*.deb"),
    r"pip install \.$": tried_by("tests/package/run-python", "../from-folder ."),
    r"pip install git\+": tried_by("tests/package/run-python", "git+file://"),
    r"pip install \S*cuvio-\S*manylinux_2_28_x86_64\.whl$": tried_by(
        "tests/package/run-wheel", '--no-deps "$wheel"'
    ),
    r"pip wheel --no-deps \.$": tried_by("tests/package/run-python", "pip wheel --no-deps"),
}

# ---- Commands that are run

RUN = r"(build/bin/)?cuvio |ffmpeg |ffprobe |cat |g\+\+ |cmake --install build --prefix ~/"


class Sandbox:
    """A user's folder, with inputs, an application's source, the build as build/ and cuvio in ~/.local."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.prefix = home / ".local"
        self.clips = home / "clips"
        self.clips.mkdir()
        (self.clips / "app.cpp").write_text(APPLICATION)
        (self.clips / "list.ffconcat").write_text("ffconcat version 1.0\nfile in.mp4\nfile in.mp4\n")
        (self.clips / "build").symlink_to(BUILD)
        self.environment = {**os.environ, "HOME": str(home), "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}
        self.folders = 0

    def prepare(self) -> Iterator[str]:
        sources = "-f lavfi -i testsrc2=128x72:r=2:d=4 -f lavfi -i sine=d=4:r=8000"
        outputs = (
            f"-preset ultrafast -metadata:s:a language=eng in.{kind}" for kind in ("mp4", "mkv", "mov", "ts")
        )
        yield self.run(f"ffmpeg -v error {sources} {' '.join(outputs)}", self.clips)
        yield self.run("ffmpeg -v error -f lavfi -i color=red:16x16 -frames:v 1 logo.png", self.clips)
        yield self.run(f"cmake --install build --prefix {shlex.quote(str(self.prefix))}", self.clips)

    def new_folder(self) -> Path:
        self.folders += 1
        return shutil.copytree(self.clips, self.home / str(self.folders), symlinks=True)

    def run(self, script: str, folder: Path) -> str:
        return failure_of(["bash", "-e", "-o", "pipefail", "-c", script], folder, self.environment)

    def try_commands(self, block: Block) -> Iterator[str]:
        exports = ""
        for line in block.text.replace("\\\n", " ").splitlines():
            words = shlex.split(line, comments=True)
            while words and re.match(r"\w+=", words[0]):
                del words[0]
            command = " ".join(words)
            checks = [check for pattern, check in CHECKED.items() if re.match(pattern, command)]
            if not words:
                continue
            if checks:
                problem = checks[0](words)
            elif re.match(r"build/bin/\w+_test ", command):
                problem = self.run(f"{shlex.join(words)} --gtest_list_tests | grep '^  '", self.clips)
            elif words[0] == "export":
                exports += line + "\n"
                continue
            elif re.match(RUN, command):
                local = re.sub(r"\w+://[^\s'\"]+", "in.ts", re.sub(r"(rtmps?|srt)://\S+", "sent.ts", line))
                problem = self.run(exports + local, self.new_folder())
            else:
                problem = "the tests neither run nor check this command"
            yield block.blame(problem and f"{line}: {problem}")

    def try_cmake(self, block: Block) -> str:
        folder = self.new_folder()
        start = "cmake_minimum_required(VERSION 3.22)\nproject(app CXX)\nadd_executable(app app.cpp)\n"
        is_whole = "project(" in block.text
        (folder / "CMakeLists.txt").write_text(block.text if is_whole else start + block.text)
        settings = {
            "CMAKE_PREFIX_PATH": self.prefix,
            "CUVIO_NVCC": cached("CUVIO_NVCC"),
            "CUVIO_GIT_URL": ROOT,
            "FETCHCONTENT_SOURCE_DIR_CUVIO": ROOT,
            "FETCHCONTENT_FULLY_DISCONNECTED": "ON",
        }
        command = [
            "cmake",
            "-G",
            "Ninja",
            "-B",
            "app",
            *(f"-D{name}={value}" for name, value in settings.items()),
        ]
        return block.blame(failure_of(command, folder, self.environment))


def problems(folder: Path) -> Iterator[str]:
    sandbox = Sandbox(folder)
    yield from sandbox.prepare()
    yield from compile_examples([block for block in blocks() if block.language == "cpp"], folder)
    for block in blocks():
        if block.language == "sh":
            yield from sandbox.try_commands(block)
        elif block.language == "cmake":
            yield sandbox.try_cmake(block)
        elif block.language not in ("cpp", "python", "text"):
            yield block.blame("mark this block as cpp, sh, cmake, python or text")


with tempfile.TemporaryDirectory() as scratch:
    conclude(problems(Path(scratch)))
