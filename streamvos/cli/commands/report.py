"""`streamvos report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamvos.cli.dive_outcome import show_results
from streamvos.cli.options import Forget, Measures, MovedVideo, ResultsDir, ScaleSources, taking
from streamvos.cli.terminal import plain_errors, progress_bar

if TYPE_CHECKING:
    from streamvos.store.results import Results


@taking(ScaleSources, Measures, Forget)
def report(folder: ResultsDir, video: MovedVideo = None, **options: Any) -> None:
    """Write the tables, figures and report again from the stored masks and model."""
    from streamvos.live.finish import update_results
    from streamvos.pipeline import survey_run

    with plain_errors(), progress_bar() as progress:

        def report_one(path: Path) -> Results:
            survey_run.point_to_video(path, video)
            return survey_run.report(path, progress, **options)

        results = update_results(folder, report_one, progress)
    show_results(results, wanted_model=False)
