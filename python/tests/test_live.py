"""Sending to real servers on loopback, reconnecting to them, live HLS, and numbered files."""

import json
import logging
import math
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from support import FRAMES, RATE, Array, Clip, ffmpeg, psnr

import cuvio

QUICK: Any = {"device": "cpu", "preset": "p1"}

# The URL that ffmpeg listens at, and the one to send to.
PEERS = {
    "rtmp": ("-listen 1 -i rtmp://{0}/live/hunter2", "rtmp://{0}/live/hunter2"),
    "srt": (
        "-i srt://{0}?mode=listener&passphrase=hunter2hunter2",
        "srt://{0}?streamid=#!::u=hunter2&passphrase=hunter2%68unter2&latency=120000",
    ),
    "tcp": ("-i tcp://{0}?listen=1", "tcp://{0}"),
    "udp": ("-i udp://{0}?localaddr=127.0.0.1&timeout=3000000", "udp://{0}"),
}


@pytest.fixture(autouse=True)
def without_proxy(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("no_proxy", "*")


def free_address() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def server(address: str, arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    """ffmpeg, once it listens. It takes one client, so the system is asked and not the server."""
    if "srt:" in arguments and b" srt\n" not in ffmpeg("-protocols"):
        pytest.skip("this FFmpeg has no SRT")
    bound = re.compile(rf":{int(address.split(':')[1]):04X} 00000000:0000 0[A7]")
    command = ["ffmpeg", "-nostdin", "-v", "fatal", "-y", *arguments.format(address).split()]
    with subprocess.Popen(command) as process:
        try:
            while not any(bound.search(Path("/proc/net", kind).read_text()) for kind in ("tcp", "udp")):
                assert process.poll() is None
                time.sleep(0.01)
            yield process
        finally:
            process.kill()


def camera(size: str = "160x96", container: str = "mpegts") -> str:
    sources = f"-re -f lavfi -i testsrc2={size}:r={RATE} -re -f lavfi -i sine"
    coding = "-c:v libx264 -preset ultrafast -tune zerolatency -qp 10 -g 5 -c:a aac"
    return f"{sources} {coding} -f {container} -listen 1 http://{{0}}/"


def pictures_in(video: Path | bytes) -> Array:
    return cuvio.VideoReader(video, device="cpu", strict=True)[:].numpy()


def times_in(path: Path, kind: str) -> list[float]:
    command = ["ffprobe", "-v", "error", "-select_streams", kind, "-show_packets", "-of", "json", path]
    packets = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["packets"]
    return sorted(float(packet["pts_time"]) for packet in packets)


@pytest.mark.parametrize("protocol", PEERS)
def test_a_server_gets_frames_and_sound(clip: Clip, tmp_path: Path, protocol: str) -> None:
    address, received = free_address(), tmp_path / "received.mkv"
    listening, url = PEERS[protocol]
    with server(address, f"{listening} -c copy {received}") as process:
        output = cuvio.Url(url.format(address), real_time=protocol != "tcp")
        result = cuvio.transcode(clip.path, output, end_seconds=1, quality=10, **QUICK)
        process.wait(60)
    assert "hunter2" not in repr(result)
    assert (result.outputs[0].frames, result.outputs[0].dropped_frames) == (RATE, 0)
    assert protocol == "tcp" or result.elapsed_seconds > 0.9  # It is paced.
    assert psnr(pictures_in(received), pictures_in(clip.path)[:RATE]) > 38
    sound = times_in(received, "a")
    assert sound[-1] - sound[0] > 0.9
    assert sound[0] == pytest.approx(times_in(received, "v")[0], abs=0.05)


@pytest.mark.parametrize("protocol", ["rtmp", "srt", "tcp"])
def test_a_killed_or_absent_server_is_an_error_that_shows_no_secret(
    clip: Clip, protocol: str, capfd: pytest.CaptureFixture[str], caplog: pytest.LogCaptureFixture
) -> None:
    address = free_address()
    listening, url = PEERS[protocol]
    url = url.format(address).replace("rtmp://", "rtmp://me:hunter2@")
    if protocol == "srt":
        url += "&connect_timeout=1000"
    caplog.set_level(logging.DEBUG, "cuvio")
    with server(address, f"{listening} -f null -") as process:
        writer = cuvio.VideoWriter(url, tuning="low_latency", **QUICK)
        writer.write(clip.rgb[:5])
        writer.flush()
        process.kill()
        with pytest.raises(OSError, match=f"{address}.*: the connection was lost") as lost, writer:
            while True:
                writer.write(clip.rgb[0])
    with pytest.raises(OSError, match=f"{address}.*: cannot connect") as absent:
        cuvio.VideoWriter(url)
    assert "hunter2" not in f"{lost.value} {absent.value} {writer} {caplog.text} {capfd.readouterr()}"


@pytest.mark.parametrize(
    ("url", "options", "words"),
    [
        ("ftp://me:hunter2@127.0.0.1/a", {}, "must begin with one of rtmp://, rtmps://, srt://"),
        ("udp://me:hunter2@127.0.0.1:1", {}, "only RTMP takes a user name"),
        ("rtmp://127.0.0.1/live/hunter2 live=1", {}, "write a space as %20"),
        ("rtmp://127.0.0.1/live/hunter2", {"container": "ts"}, "only the container flv"),
        ("udp://127.0.0.1:1", {"numbered_files": True}, "numbered files need a path"),
        ("a.mp4", {"numbered_files": True}, "need a place for the number"),
        ("a.mp4", {"segment_window": 3}, "goes with HLS"),
        ("a.m3u8", {"segment_window": 2}, "must be 3 or more"),
    ],
)
def test_wrong_outputs_are_named(tmp_path: Path, url: str, options: Any, words: str) -> None:
    with pytest.raises(ValueError, match=words) as error:
        cuvio.VideoWriter(url if "://" in url else tmp_path / url, **options)
    assert "hunter2" not in str(error.value)
    assert not list(tmp_path.iterdir())


def test_a_reader_goes_on_when_its_server_is_back_with_another_size(
    device: str, caplog: pytest.LogCaptureFixture
) -> None:
    address = free_address()
    url = cuvio.Url(f"http://me:hunter2@{address}/", reconnect_seconds=math.inf)
    caplog.set_level(logging.DEBUG, "cuvio")
    with ExitStack() as servers:
        first = servers.enter_context(server(address, camera(container="flv")))
        reader = servers.enter_context(cuvio.VideoReader(url, device=device, low_latency=True))
        stream = iter(reader)
        frames = list(islice(stream, 10))
        first.kill()
        first.wait()
        time.sleep(0.5)
        servers.enter_context(server(address, camera("128x80", "flv")))
        while sum(frame.width == 128 for frame in frames) < 10:
            frames.append(next(stream))
        status = reader.status
    steps = sorted(later.seconds - earlier.seconds for earlier, later in pairwise(frames))
    assert steps[:-1] == pytest.approx([1 / RATE] * (len(steps) - 1), abs=0.002)
    assert (status.outages, status.holes) == (1, 1)
    assert steps[-1] == pytest.approx(status.outage_seconds, abs=0.3)
    assert status.lost_frames == pytest.approx(steps[-1] * RATE - 1, abs=1.5)
    assert status.outage_seconds > 0.4
    assert not any(frame.damaged for frame in frames[-10:])
    assert "reconnecting" in caplog.text
    assert "hunter2" not in caplog.text


def test_live_hls_stays_valid_across_a_lost_input(tmp_path: Path) -> None:
    address = free_address()
    master = tmp_path / "live.m3u8"
    with ExitStack() as servers:
        processes = [servers.enter_context(server(address, camera()))]

        def restart(progress: cuvio.TranscodeProgress) -> None:
            if progress.frames == 10:
                processes[0].kill()
                time.sleep(1.6)
                servers.enter_context(server(address, camera().replace("-f mpegts", "-t 1 -f mpegts")))

        result = cuvio.transcode(
            cuvio.Url(f"http://{address}/", reconnect_seconds=7),
            master,
            segment_seconds=1,
            segment_window=60,
            low_latency=True,
            on_progress=restart,
            **QUICK,
        )
    assert result.input.outages == 1
    for track in ("video0", "audio0"):
        seconds = [float(each) for each in re.findall("INF:(.*),", playlist(master, track))]
        assert seconds[:-1] == pytest.approx([1] * (len(seconds) - 1), abs=0.25), track
        assert sum(seconds) > 2.5
    assert times_in(master, "a")[-1] == pytest.approx(times_in(master, "v")[-1], abs=0.15)
    assert len(list(cuvio.VideoReader(master, device="cpu"))) > result.input.frames  # The gap has repeats.


def playlist(master: Path, track: str) -> str:
    return (master.with_suffix(".hls") / f"{track}.m3u8").read_text()


def test_live_hls_slides_and_can_be_played_at_each_moment(clip: Clip, tmp_path: Path, device: str) -> None:
    master = tmp_path / "live.m3u8"
    folder = tmp_path / "live.hls"
    options: Any = {"segment_seconds": 1, "segment_window": 3, "sample_rate": 8000, "channels": 1}
    for _ in range(2):  # The second takes the first one's place.
        with cuvio.VideoWriter(master, device=device, frame_rate=5, overwrite=True, **options) as writer:
            for second in range(12):
                writer.write_audio(np.sin(np.arange(8000) / 5))
                writer.write(clip.rgb[5 * second :][:5])
                writer.flush()
                if second < 2:
                    continue
                text = playlist(master, "video0")
                first = max(0, second - 3)
                names = re.findall(r"video0_\d+.m4s", text)
                assert names == [f"video0_{number:05}.m4s" for number in range(first, second)]
                assert f"TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:{first}\n" in text
                assert "ENDLIST" not in text
                assert "audio0.m3u8" in master.read_text()
                newest = (folder / "video0_init.mp4").read_bytes() + (folder / names[-1]).read_bytes()
                assert psnr(pictures_in(newest), clip.rgb[5 * (second - 1) :][:5]) > 28
        kept = sorted(path.name for path in folder.glob("video0_0*"))
        assert kept == [f"video0_{number:05}.m4s" for number in range(5, 12)]
        assert len(list(folder.glob("audio0_0*"))) <= 8
        assert playlist(master, "audio0").endswith("#EXT-X-ENDLIST\n")
        assert len(times_in(master, "v")) == 15
        assert sorted(tmp_path.iterdir()) == [folder, master]


def test_renditions_share_a_live_playlist(clip: Clip, tmp_path: Path) -> None:
    master = tmp_path / "live.m3u8"
    sizes = [cuvio.Rendition((None, height)) for height in (96, 48)]
    cuvio.transcode(clip.path, master, renditions=sizes, segment_seconds=1, segment_window=3, **QUICK)
    assert re.findall(r"RESOLUTION=(\w+)", master.read_text()) == ["160x96", "80x48"]
    assert playlist(master, "video1") == playlist(master, "video0").replace("video0", "video1")
    assert "VOD" not in playlist(master, "video0")


@pytest.mark.parametrize("extension", ["mp4", "ts"])
def test_numbered_files_hold_each_frame_and_sample_once(clip: Clip, tmp_path: Path, extension: str) -> None:
    options: Any = {"numbered_files": True, "segment_seconds": 1, "quality": 10, **QUICK}
    cuvio.transcode(clip.path, tmp_path / f"cam_%03d.{extension}", **options)
    files = sorted(tmp_path.iterdir())
    assert [file.stem for file in files] == ["cam_000", "cam_001", "cam_002"]
    parts = [pictures_in(file) for file in files]
    assert [len(part) for part in parts] == [RATE, RATE, FRAMES - 2 * RATE]
    assert psnr(np.concatenate(parts), pictures_in(clip.path)) > 38
    sounds = [times_in(file, "a") for file in files]
    assert sum(map(len, sounds)) == len(times_in(clip.path, "a"))
    for file, sound in zip(files, sounds, strict=True):
        start = times_in(file, "v")[0]
        assert start < 0.2
        assert sound[0] == pytest.approx(start, abs=0.024)

    # A second recording replaces and removes none of the first.
    cuvio.transcode(clip.path, tmp_path / f"cam_%03d.{extension}", segment_window=2, **options)
    assert [int(file.stem[4:]) for file in sorted(tmp_path.iterdir())] == [0, 1, 2, 4, 5]


def test_a_recording_that_fails_keeps_its_whole_files(clip: Clip, tmp_path: Path, device: str) -> None:
    writer = cuvio.VideoWriter(tmp_path / "%d.mkv", device=device, numbered_files=True, segment_seconds=1)
    with pytest.raises(KeyError), writer:
        writer.write(clip.rgb)
        writer.flush()
        raise KeyError
    assert [len(cuvio.VideoReader(file, device="cpu")) for file in tmp_path.iterdir()] == [RATE, RATE]
