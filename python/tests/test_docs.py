"""The manual's examples, the docstrings and the stubs."""

import ast
import inspect
import re
import shutil
from pathlib import Path

import pytest
from support import ROOT, Clip, require, run_python

import cuvio

EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    for number, code in enumerate(re.findall(r"^```python\n(.*?)^```$", page.read_text(), re.M | re.S))
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs(clip: Clip, tmp_path: Path, device: str, code: str) -> None:
    if "import torch" in code:
        require("torch")
    shutil.copy(clip.path, tmp_path / "in.mp4")
    run_python(tmp_path, code, environment={"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {})


def test_all_that_is_public_is_documented() -> None:
    for name in cuvio.__all__:
        public = getattr(cuvio, name)
        assert public.__doc__ and not public.__doc__.startswith(f"{name}("), name
        for member_name, member in inspect.getmembers(public):
            if not member_name.startswith("_") and (
                inspect.isfunction(member) or isinstance(member, property)
            ):
                assert member.__doc__, f"{name}.{member_name}"
    for kind in (cuvio.VideoReader, cuvio.VideoWriter, cuvio.ClipLoader):
        assert re.findall(r"^ +(\w+): ", kind.__doc__ or "", re.M) == [
            *inspect.signature(kind).parameters,
            "Error",
        ]


def test_transcode_has_the_defaults_of_the_reader_and_the_writer() -> None:
    own = inspect.signature(cuvio.transcode).parameters
    assert own.keys() >= cuvio._native.compression_help().keys()
    for kind in (cuvio.VideoReader, cuvio.VideoWriter):
        theirs = inspect.signature(kind).parameters
        assert all(own[name] == theirs[name] for name in own.keys() & theirs.keys())


def types_of(function: ast.FunctionDef) -> list[str]:
    """Those of the arguments and of the result, as plainly as nanobind names them."""
    annotations = [each.annotation for each in function.args.posonlyargs + function.args.args]
    names = [ast.unparse(each) for each in (*annotations, function.returns) if each is not None]
    plainer = {
        r"cuvio\._native\.": "",
        r"collections\.abc\.Sequence": "list",
        r"^(dict|tuple)\[.*": r"\1",
        r"^list\[(Any|tuple\[.*)\]$": "list",
        "^(memoryview|Capabilities|FileInfo|ReaderStatus|Track|TranscodeResult|WriterStatus)$": "object",
    }
    for pattern, plain in plainer.items():
        names = [re.sub(pattern, plain, name) for name in names]
    return names


def in_stub(body: list[ast.stmt]) -> dict[str, object]:
    return {
        node.name: in_stub(node.body)
        if isinstance(node, ast.ClassDef)
        else (is_property(node), types_of(node))
        for node in body
        if isinstance(node, ast.ClassDef | ast.FunctionDef)
    }


def is_property(function: ast.FunctionDef) -> bool:
    return "property" in map(ast.unparse, function.decorator_list)


def in_module(scope: object) -> dict[str, object]:
    found: dict[str, object] = {}
    for name, member in vars(scope).items():
        if inspect.isclass(member) and not name.startswith("__"):
            found[name] = in_module(member)
        elif signatures := getattr(getattr(member, "fget", member), "__nb_signature__", None):
            (function,) = ast.parse(f"def f({signatures[0][0].partition('(')[2]}: ...").body
            assert isinstance(function, ast.FunctionDef)
            found[name] = (isinstance(member, property), types_of(function))
    return found


def test_the_stub_matches_the_native_module() -> None:
    stub = Path(cuvio.__file__).with_name("_native.pyi").read_text()
    assert in_stub(ast.parse(stub).body) == in_module(cuvio._native)
