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
