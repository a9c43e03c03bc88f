"""What flush() sends, in the Media Source Extensions of a real browser: chromium-headless-shell."""

import json
import os
import queue
import shutil
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import cuvio

BROWSER = shutil.which("chromium-headless-shell")
STEPS = (12, 2, 10)
RATE = 24

# It notes how far the video can be played after each part, plays it, and reports the last frame's level.
PAGE = b"""<!doctype html><video muted></video><script type="module">
  const video = document.querySelector("video");
  const event = (target, name) => new Promise((done) => target.addEventListener(name, done, {once: true}));
  const report = (result) => fetch("/", {method: "POST", body: JSON.stringify(result)});
  video.onerror = () => report(video.error.message);
  const {type, parts} = await (await fetch("/plan")).json();
  const source = new MediaSource();
  video.src = URL.createObjectURL(source);
  await event(source, "sourceopen");
  const buffer = source.addSourceBuffer(type);
  const ends = [];
  for (let part = 0; part < parts; ++part) {
    buffer.appendBuffer(await (await fetch(`/${part}`)).arrayBuffer());
    await event(buffer, "updateend");
    ends.push(buffer.buffered.length == 1 ? buffer.buffered.end(0) : null);
  }
  source.endOfStream();
  video.playbackRate = 4;
  video.play();
  await event(video, "ended");
  const canvas = new OffscreenCanvas(1, 1).getContext("2d");
  canvas.drawImage(video, 0, 0, 1, 1);
  report({ends, level: canvas.getImageData(0, 0, 1, 1).data[1]});
</script>"""


def played(parts: list[bytes], media_type: str, folder: Path) -> Any:
    """What the page reports."""
    files = {"/": PAGE, "/plan": json.dumps({"type": media_type, "parts": len(parts)}).encode()}
    files |= {f"/{number}": part for number, part in enumerate(parts)}
    reports: queue.Queue[Any] = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "text/html" if self.path == "/" else "application/octet-stream")
            self.end_headers()
            self.wfile.write(files.get(self.path, b""))

        def do_POST(self) -> None:
            reports.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = [
            str(BROWSER),
            *("--no-sandbox", "--disable-gpu", "--disable-audio-output", f"--user-data-dir={folder}"),
            # It reaches this server, and nothing else.
            *("--no-proxy-server", "--disable-background-networking"),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"http://127.0.0.1:{server.server_port}/",
        ]
        no_buses = {f"DBUS_{kind}_BUS_ADDRESS": "disabled:" for kind in ("SYSTEM", "SESSION")}
        with subprocess.Popen(command, env=os.environ | no_buses, start_new_session=True) as browser:
            try:
                return reports.get(timeout=120)
            finally:
                os.killpg(browser.pid, signal.SIGKILL)
                server.shutdown()


@pytest.mark.skipif(BROWSER is None, reason="chromium-headless-shell is not installed")
@pytest.mark.parametrize(("encoder", "with_sound"), [("software", True), ("cuda", False), ("cuda", True)])
def test_each_flush_can_be_played_at_once(
    tmp_path: Path, device: str, encoder: str, with_sound: bool
) -> None:
    sent = bytearray()
    parts = []
    sound: Any = {"sample_rate": 48000, "channels": 1} if with_sound else {}
    with cuvio.VideoWriter(sent.extend, device=device, encoder=encoder, frame_rate=RATE, **sound) as writer:
        for number, count in enumerate(STEPS):
            if with_sound:
                writer.write_audio(np.sin(np.arange(count * 48000 // RATE) / 20) / 4)
            writer.write(np.full((count, 72, 128, 3), 60 * (number + 1), np.uint8))
            writer.flush()
            parts.append(bytes(sent))
            sent.clear()
    codecs = "avc1.640028, mp4a.40.2" if with_sound else "avc1.640028"
    report = played([*parts, bytes(sent)], f'video/mp4; codecs="{codecs}"', tmp_path)
    assert isinstance(report, dict), report
    ends = np.cumsum(STEPS) / RATE
    assert report["ends"][:-1] == pytest.approx(ends, abs=0.064 if with_sound else 0.001)
    assert report["ends"][-1] == pytest.approx(ends[-1], abs=0.001)
    assert report["level"] == pytest.approx(60 * len(STEPS), abs=4)
