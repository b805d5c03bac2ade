"""`streamvos report`."""

from typing import Any

from streamvos.cli.options import Forget, Measures, MovedVideo, ResultsDir, ScaleSources, taking
from streamvos.cli.terminal import plain_errors, progress_bar, show_outcome


@taking(ScaleSources, Measures, Forget)
def report(folder: ResultsDir, video: MovedVideo = None, **options: Any) -> None:
    """Write the tables, figures and report again from the stored masks and model."""
    from streamvos.pipeline import survey_run

    with plain_errors(), progress_bar() as progress:
        survey_run.point_to_video(folder, video)
        results = survey_run.report(folder, progress, **options)
    show_outcome(results, wanted_model=False)
