"""The 3D stage: hands the video and its stored masks to recon."""

from recon.build import Reconstructor
from recon.dense import Legend
from recon.navigation import Navigation
from recon.placing import ScaleHints
from recon.settings import ReconSettings
from recon.workspace import Progress, Workspace
from streamvos.classes import class_colour
from streamvos.measure.figures import travel_of
from streamvos.store.folder import ResultsFolder
from streamvos.store.masks import MaskStore
from streamvos.store.source import shots
from streamvos.video.recording import Recording

_WHOLE_LENGTH = 0.97


def build_model(
    folder: ResultsFolder,
    store: MaskStore,
    recording: Recording,
    settings: ReconSettings,
    navigation: Navigation | None,
    progress: Progress,
) -> None:
    """Raises NoModelError if the footage gives none. If it is interrupted, the same call goes on from there."""
    attributes, survey = store.attributes, store.attributes.survey
    logs = [path.stat().st_mtime_ns for path in survey.nav]
    work = Workspace(folder.model / "work", f"{attributes.streamvos_version} {settings!r} {survey!r} {logs}")
    reconstructor = Reconstructor(work, settings, progress)
    segments = reconstructor.find_poses(shots(recording, store, progress), recording.square_size)
    whole = len(segments) == 1 and travel_of(store).share_held_by(segments[0].frames) >= _WHOLE_LENGTH
    hints = ScaleHints(survey.length_m if whole else None, survey.laser_spacing_m, navigation, survey.altitude_m)
    legend = Legend(
        [class_colour(i) for i in range(1 + len(attributes.classes))], [c.id for c in attributes.classes if c.coral]
    )
    folder.clear_model(keep="work")
    reconstructor.build(segments, hints, store.series.time_s, legend, folder.model)
    work.remove()
