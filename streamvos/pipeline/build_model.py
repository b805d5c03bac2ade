"""Hands the video and its stored masks to recon."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from recon.workspace import Workspace
from streamvos.config.recon_settings import ReconSettings
from streamvos.config.survey import Survey
from streamvos.core.atomic_files import require_free_space
from streamvos.core.classes import class_colour, coral_ids
from streamvos.core.navigation import Navigation
from streamvos.core.progress import Progress
from streamvos.store.reader import MaskStore
from streamvos.video.recording import Recording

if TYPE_CHECKING:
    import torch


from collections.abc import Iterator
from contextlib import closing
from functools import partial

from recon.sparse.keyframe_selection import MaskedFrame


def masked_frames(recording: Recording, store: MaskStore, progress: Progress) -> Iterator[MaskedFrame]:
    """The sound frames, each with its stored labels."""
    with closing(recording.frames()) as frames:
        for done, (frame, sound) in enumerate(zip(frames, store.series.intact, strict=False), 1):
            if sound:
                yield MaskedFrame(frame.index, frame.picture, partial(store.labels, frame.index))
            progress("Choosing keyframes", done, store.attributes.frames_done)


_WHOLE_LENGTH = 0.97


def build_model(
    work: Workspace,
    store: MaskStore,
    recording: Recording,
    survey: Survey,
    navigation: Navigation | None,
    settings: ReconSettings,
    device: "torch.device",
    progress: Progress,
) -> Path:
    from recon.dense.stages import Legend
    from recon.reconstruction import Reconstructor
    from recon.sparse.georeferencing import ScaleHints

    classes, series = store.attributes.classes, store.series
    reconstructor = Reconstructor(work, settings, device, progress)
    segments = reconstructor.find_poses(masked_frames(recording, store, progress), recording.square_size)
    whole = len(segments) == 1 and store.odometry.share_held_by(segments[0].frames) >= _WHOLE_LENGTH
    length_m = survey.length_m if whole else None
    hints = ScaleHints(length_m, survey.laser_spacing_m, navigation, survey.altitude_m)
    legend = Legend([class_colour(i) for i in range(1 + len(classes))], coral_ids(classes))
    time_s = np.interp(np.arange(series.frame[-1] + 1), series.frame, series.time_s)
    (built := work.path / "built").mkdir(exist_ok=True)
    reconstructor.build(segments, hints, time_s, legend, built)
    require_free_space(built)
    return built
