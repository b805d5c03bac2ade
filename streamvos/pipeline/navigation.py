"""Reads a survey's navigation logs for the stages."""

import numpy as np

from streamvos.config.survey import Survey
from streamvos.core.errors import InputError
from streamvos.core.navigation import Navigation
from streamvos.store.input_files import find_logs
from streamvos.store.reader import MaskStore
from streamvos.video.recording import Recording


def check_navigation(survey: Survey, recording: Recording) -> None:
    """Reads the logs against the recording before the long stages, so that a wrong one costs seconds."""
    if not survey.nav:
        return
    if recording.photos:
        raise InputError(f"{recording.paths[0]}: a folder of pictures has no clock to match --nav to. Use --length.")
    from streamvos.formats.navigation.reader import read_navigation

    read_navigation(survey, recording.filmed, recording.duration_s())


def load_navigation(store: MaskStore) -> Navigation | None:
    """Finds the logs that the results were made with, and puts them on the video's clock."""
    survey = store.attributes.survey
    if not survey.nav:
        return None
    from streamvos.formats.navigation.reader import read_navigation

    duration_s = float(np.nanmax(store.series.time_s))
    return read_navigation(survey.updated(nav=find_logs(store)), store.attributes.source.filmed, duration_s)


def check_new_scale(before: MaskStore, after: MaskStore) -> None:
    """Refuses other sources of scale for a report of a 3D model, which is built to its scale."""
    measures = {"belt_width_m", "min_patch_cm2"}
    old, new = (store.attributes.survey.model_dump(exclude=measures) for store in (before, after))
    if before.model_folder and old != new:
        raise InputError(
            f"{before.path.parent}: has a 3D model, which is built to its scale. "
            "Give these options to `streamvos reconstruct`."
        )
