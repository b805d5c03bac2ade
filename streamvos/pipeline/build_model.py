"""Hands the video and its stored masks to recon."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from recon.dense.surface import Legend
from recon.sparse.keyframe_selection import MaskedFrame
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


def masked_frames(recording: Recording, store: MaskStore, progress: Progress) -> Iterator[MaskedFrame]:
    """Yields the undamaged frames, each with a reader of its stored labels."""
    with closing(recording.frames()) as frames:
        for done, (frame, intact) in enumerate(zip(frames, store.series.intact, strict=False), 1):
            if intact:
                yield MaskedFrame(frame.index, frame.picture, partial(store.labels, frame.index))
            progress("Choosing keyframes", done, store.attributes.frames_done)


def legend_of(store: MaskStore) -> Legend:
    """Describes the store's classes for the model's files."""
    classes = store.attributes.classes
    return Legend([class_colour(label) for label in range(1 + len(classes))], coral_ids(classes))


def build_model(
    work: Workspace,
    store: MaskStore,
    recording: Recording,
    survey: Survey,
    navigation: Navigation | None,
    settings: ReconSettings,
    device: torch.device,
    progress: Progress,
) -> Path:
    """Reconstructs the survey into a folder inside the workspace, and returns that folder. Raises NoModelError."""
    from recon.reconstruction import ReconstructionInputs, reconstruct
    from streamvos.pipeline.camera_names import name_cameras
    from streamvos.trajectory.scale_sources import ScaleSources

    series = store.series
    inputs = ReconstructionInputs(
        frames=masked_frames(recording, store, progress),
        size=recording.square_size,
        time_s=np.interp(np.arange(series.frame[-1] + 1), series.frame, series.time_s),
        odometry=store.odometry,
        scale_sources=ScaleSources(
            length_m=survey.length_m,
            laser_spacing_m=survey.laser_spacing_m,
            navigation=navigation,
            altitude_m=survey.altitude_m,
        ),
        legend=legend_of(store),
    )
    folder = work.path / "built"
    folder.mkdir(exist_ok=True)
    reconstruct(inputs, folder, work, settings, device, progress)
    if recording.photos:
        name_cameras(folder / "cameras.csv", recording.photos)
    require_free_space(folder)
    return folder
