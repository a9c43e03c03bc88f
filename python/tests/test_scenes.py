"""scene_scores()."""

from pathlib import Path

import pytest
from support import RATE, ffmpeg

import cuvio


def test_cuts_score_high_and_motion_and_fades_low(tmp_path: Path, device: str) -> None:
    scenes = "testsrc2=192x160:d=1[a];smptebars=192x160:d=1,fade=out:5:20[b];color=white:192x160:d=0.4[c]"
    ffmpeg(
        "-f lavfi -i", f"{scenes};[a][b][c]concat=n=3", "-c:v libx264 -pix_fmt yuv420p", tmp_path / "in.mp4"
    )
    frames = cuvio.scene_scores(tmp_path / "in.mp4", device=device)
    assert [frame.seconds for frame in frames] == pytest.approx([number / RATE for number in range(60)])
    assert [number for number, frame in enumerate(frames) if frame.score > 0.04] == [25, 50]
    assert frames[0].score == frames[1].score == 0
    assert frames[50].score == pytest.approx(1, abs=0.06)
