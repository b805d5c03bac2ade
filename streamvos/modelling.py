"""The 3D stage: hands the video and its stored masks to recon."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from recon.files import require_room
from recon.settings import NoModelError, ReconSettings
from recon.workspace import Progress, Workspace
from streamvos.classes import class_colour, coral_ids
from streamvos.store.folder import ResultsFolder
from streamvos.store.masks import MaskStore
from streamvos.store.source import shots
from streamvos.video.recording import Recording

if TYPE_CHECKING:
    import torch

_WHOLE_LENGTH = 0.97


def _build(
    work: Workspace,
    store: MaskStore,
    recording: Recording,
    settings: ReconSettings,
    device: "torch.device",
    progress: Progress,
) -> Path:
    from recon.build import Reconstructor
    from recon.dense import Legend
    from recon.placing import ScaleHints
    from streamvos.measure.figures import navigation_of, travel_of

    classes, survey, series = store.attributes.classes, store.attributes.survey, store.series
    reconstructor = Reconstructor(work, settings, device, progress)
    segments = reconstructor.find_poses(shots(recording, store, progress), recording.square_size)
    whole = len(segments) == 1 and travel_of(store).share_held_by(segments[0].frames) >= _WHOLE_LENGTH
    length_m = survey.length_m if whole else None
    hints = ScaleHints(length_m, survey.laser_spacing_m, navigation_of(store), survey.altitude_m)
    legend = Legend([class_colour(i) for i in range(1 + len(classes))], coral_ids(classes))
    time_s = np.interp(np.arange(series.frame[-1] + 1), series.frame, series.time_s)
    (built := work.path / "built").mkdir(exist_ok=True)
    reconstructor.build(segments, hints, time_s, legend, built)
    require_room(built)
    return built


def make_model(
    folder: ResultsFolder,
    store: MaskStore,
    recording: Recording,
    settings: ReconSettings,
    progress: Progress,
    device: str = "auto",
) -> None:
    """Or notes in the store why there is none. If it is interrupted, the same call goes on from there.

    The earlier model and report stay whole until the new model is.
    """
    from streamvos.segment.devices import choose_device

    start, attributes, built, chosen = time.perf_counter(), store.attributes, None, choose_device(device)
    given = attributes.inputs, [path.stat().st_mtime_ns for path in attributes.survey.nav]
    work = Workspace(
        folder.model / "work", f"{attributes.streamvos_version} {settings!r} {attributes.survey!r} {given}"
    )
    try:
        built, attributes.no_model_reason = _build(work, store, recording, settings, chosen, progress), None
    except NoModelError as error:
        attributes.no_model_reason = str(error)
    except ImportError as error:
        attributes.no_model_reason = f"a 3D library did not load ({error}); `streamvos doctor` says what it needs"
    except (RuntimeError, ValueError, IndexError) as error:
        # How COLMAP, Open3D and linear algebra give up on degenerate geometry. The cover is still worth reporting.
        require_room(folder.model)
        attributes.no_model_reason = f"the 3D stage failed ({type(error).__name__}: {error})"
    folder.clear_derived()
    folder.clear_model(keep="work")
    attributes.timings_s["reconstruct"] = time.perf_counter() - start
    store.save_attributes()
    if built:
        folder.take_model(built)
    work.remove()
