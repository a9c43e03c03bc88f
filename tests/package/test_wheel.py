"""Uses an installed manylinux wheel, on the GPU if there is one. run-wheel provides further inputs."""

import functools
import http.server
import importlib.metadata
import importlib.util
import json
import socket
import ssl
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import cuvio

INPUTS = Path(__file__).parent
needs_inputs = pytest.mark.skipif(not (INPUTS / "av1.mp4").exists(), reason="run-wheel makes the inputs")

LEVELS = range(40, 220, 6)


def program(*arguments: str | Path) -> str:
    return subprocess.run(["cuvio", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def levels_of(source: Any) -> Any:
    return cuvio.VideoReader(source)[:].numpy().mean(axis=(1, 2, 3))


@pytest.fixture
def fade(tmp_path: Path) -> Path:
    with cuvio.VideoWriter(tmp_path / "fade.mp4") as writer:
        for level in LEVELS:
            writer.write(np.full((192, 320, 3), level, np.uint8))
    return tmp_path / "fade.mp4"


def test_it_writes_and_reads_h264(fade: Path) -> None:
    assert cuvio.VideoReader(fade).track.codec == "h264"
    assert np.allclose(levels_of(fade.read_bytes()), LEVELS, atol=3)


def test_openh264_follows_the_quality(tmp_path: Path) -> None:
    noise = np.random.default_rng(0).integers(0, 256, (4, 96, 160, 1), np.uint8).repeat(3, axis=3)
    errors = []
    for quality in (18, 36):
        with cuvio.VideoWriter(tmp_path / f"{quality}.mp4", backend="software", quality=quality) as writer:
            writer.write(noise)
        assert writer.status.encoder.name == "libopenh264"
        errors.append(
            np.abs(cuvio.VideoReader(tmp_path / f"{quality}.mp4")[:].numpy() - noise.astype(int)).mean()
        )
    assert errors[0] < 3 < errors[1] / 2


def test_pytorch_takes_the_frames(fade: Path) -> None:
    torch = pytest.importorskip("torch")
    tensor = torch.from_dlpack(cuvio.VideoReader(fade, size=(64, 64))[:])
    assert tensor.is_cuda == torch.cuda.is_available()
    assert np.allclose(tensor.float().mean(dim=(1, 2, 3)).cpu(), LEVELS, atol=3)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.mov", "a.ts", "a.webm", "a.m3u8"])
def test_the_program_transcodes(fade: Path, name: str) -> None:
    program("transcode", fade, fade.with_name(name), "--size", "240x144")
    assert np.allclose(levels_of(fade.with_name(name)), LEVELS, atol=4)


@pytest.mark.parametrize("scheme", ["rtmp", "rtmps", "tcp"])
def test_it_has_the_protocols_that_send(fade: Path, scheme: str) -> None:
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(cuvio.Error, match="refused"):
            cuvio.transcode(fade, f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}/live/key")


def test_the_selftest_passes() -> None:
    assert json.loads(program("selftest", "--json"))["checks"]


@needs_inputs
@pytest.mark.parametrize(("name", "codecs"), [("a.webm", ["vp9", "opus"]), ("a.mp3", ["mp3"])])
def test_av1_and_sound(tmp_path: Path, name: str, codecs: list[str]) -> None:
    cuvio.transcode(INPUTS / "av1.mp4", tmp_path / name)
    assert [track.codec for track in cuvio.probe(tmp_path / name).tracks] == codecs


@needs_inputs
def test_tls_trusts_the_systems_certificates_and_no_others(
    fade: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=str(fade.parent))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(INPUTS / "trusted.pem", INPUTS / "key.pem")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}/{fade.name}"
        assert len(list(cuvio.VideoReader(url))) == len(LEVELS)
        monkeypatch.setenv("SSL_CERT_FILE", "/dev/null")
        with pytest.raises(cuvio.Error):
            cuvio.VideoReader(url)
        server.shutdown()


COUNTS = {
    "av": "sum(1 for _ in av.open(path).decode(video=0))",
    "cv2": "sum(1 for _ in iter(cv2.VideoCapture(path).grab, False))",
    "torchcodec": "len(torchcodec.decoders.VideoDecoder(path)[:])",
}


@pytest.mark.parametrize("other_first", [True, False])
@pytest.mark.parametrize("other", COUNTS)
def test_it_lives_beside_another_ffmpeg(fade: Path, other: str, other_first: bool) -> None:
    if importlib.util.find_spec(other) is None:
        pytest.skip(f"{other} is not installed")
    code = f"""if True:
        import os, sys, numpy
        sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)  # Each sees the other's symbols.
        import {f"{other}, cuvio" if other_first else f"cuvio, {other}"}
        path = sys.argv[1] + ".mkv"
        assert cuvio.transcode(sys.argv[1], path, encoder="software").outputs[0].encoder.name == "libopenh264"
        assert {COUNTS[other]} == len(list(cuvio.VideoReader(path))) == {len(LEVELS)}
    """
    subprocess.run([sys.executable, "-c", code, fade], check=True)


def test_the_notices_name_each_library_and_none_is_gpl() -> None:
    files = importlib.metadata.files("cuvio") or []
    (notices,) = (file.read_text() for file in files if file.name == "NOTICES")
    listing = notices.partition("=====")[0].lower()
    owners = {"av": "ffmpeg", "sw": "ffmpeg", "crypto": "openssl", "mp3lame": "lame"}
    libraries = [file for file in files if file.parent.name == "cuvio.libs"]
    assert len(libraries) > 10
    for library in libraries:
        name = library.name.removeprefix("lib").partition("-")[0]
        assert next((owner for start, owner in owners.items() if name.startswith(start)), name) in listing
        assert b"--enable-gpl" not in library.read_binary()
