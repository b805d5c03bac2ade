from datetime import UTC, datetime, timedelta

import av
import numpy as np
import pytest

from streamvos.video.recording import Recording

START = datetime(2024, 8, 15, 14, tzinfo=UTC)


def write_chapter(path, filmed):
    """Writes two seconds of video."""
    with av.open(path, "w") as container:
        container.metadata["creation_time"] = filmed.isoformat()
        stream = container.add_stream("mpeg4", rate=5, width=64, height=64)
        for _ in range(10):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), np.uint8), "rgb24")))
        container.mux(stream.encode())


@pytest.mark.parametrize(
    ("names", "step_s"), [(["GX010007", "GX020007", "GX030007"], 0), (["GOPR0007", "GP010007", "GP020007"], 2)]
)
def test_a_later_chapter_starts_after_the_earlier_ones_whatever_its_own_time(tmp_path, names, step_s):
    paths = [tmp_path / f"{name}.MP4" for name in names]
    for number, path in enumerate(paths):
        write_chapter(path, START + timedelta(seconds=step_s * number))
    assert [(Recording([path]).filmed - START).total_seconds() for path in paths] == [0, 2, 4]
    paths[0].unlink()
    assert Recording(paths[1:]).filmed is None
