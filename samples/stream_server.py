"""A web server that streams a video while its frames are being made.

usage: stream_server.py [PORT]

The page at / plays /video through Media Source Extensions, a fragment at a time.
"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import numpy.typing as npt

import cuvio

FRAME_RATE = 24
SAMPLE_RATE = 48_000
STEP_FRAMES = 12
STEPS = 6

PAGE = b"""<!doctype html>
<video controls autoplay muted></video>
<script type="module">
  const source = new MediaSource();
  document.querySelector("video").src = URL.createObjectURL(source);
  await new Promise((opened) => source.addEventListener("sourceopen", opened));
  const buffer = source.addSourceBuffer('video/mp4; codecs="avc1.640028, mp4a.40.2"');
  const reader = (await fetch("/video")).body.getReader();
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    buffer.appendBuffer(part.value);
    await new Promise((appended) => (buffer.onupdateend = appended));
  }
  source.endOfStream();
</script>
"""

Floats = npt.NDArray[np.float32]


def generate() -> Iterator[tuple[Floats, Floats]]:
    """Stands for a model. Each step gives frames as (C, T, H, W) from -1 to 1, and their sound."""
    channel, frame, row, column = np.ogrid[:3, :STEP_FRAMES, :180, :320]
    samples = np.arange(STEP_FRAMES * SAMPLE_RATE // FRAME_RATE)
    for step in range(STEPS):
        waves = np.sin((column + row) / 40 + 2 * channel + (step * STEP_FRAMES + frame) / 5)
        tone = np.sin(2 * np.pi * 110 * (step + 2) * samples / SAMPLE_RATE) / 5
        yield waves.astype(np.float32), tone.astype(np.float32)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/":
            self.begin("text/html")
            self.wfile.write(PAGE)
        elif self.path == "/video":
            self.begin("video/mp4")
            with suppress(ConnectionError):  # The viewer has left.
                self.stream()
        else:
            self.send_error(404)

    def begin(self, content_type: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def stream(self) -> None:
        with cuvio.VideoWriter(
            self.wfile,
            frame_rate=FRAME_RATE,
            axes="CTHW",
            value_range=(-1, 1),
            sample_rate=SAMPLE_RATE,
            channels=1,
        ) as writer:
            for frames, sound in generate():
                writer.write_audio(sound)
                writer.write(frames)
                writer.flush()


if __name__ == "__main__":
    with ThreadingHTTPServer(
        ("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 8000), Handler
    ) as server:
        print(f"http://127.0.0.1:{server.server_port}/", flush=True)
        server.serve_forever()
