"""The navigation logs of a survey."""

import numpy as np

from streamvos.core.navigation import Navigation
from streamvos.formats.navigation.reader import read_navigation
from streamvos.store.reader import MaskStore


def navigation_of(store: MaskStore) -> Navigation | None:
    survey, source = store.attributes.survey, store.attributes.source
    return read_navigation(survey, source.filmed, float(np.nanmax(store.series.time_s))) if survey.nav else None
