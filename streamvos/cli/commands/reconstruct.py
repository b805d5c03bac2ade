"""`streamvos reconstruct`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamvos.cli.dive_outcome import show_results
from streamvos.cli.options import Config, Device, Forget, Measures, MovedVideo, ResultsDir, Scale, taking
from streamvos.cli.terminal import plain_errors, progress_bar

if TYPE_CHECKING:
    from streamvos.store.results import Results


@taking(Scale, Measures, Forget)
def reconstruct(
    folder: ResultsDir, config: Config = None, device: Device = "auto", video: MovedVideo = None, **options: Any
) -> None:
    """Build the 3D model from stored masks and update the report. This also finishes a live dive."""
    from streamvos.live.finish import finish_dive, update_results
    from streamvos.pipeline import survey_run

    with plain_errors(), progress_bar() as progress:

        def reconstruct_one(path: Path) -> Results:
            survey_run.point_to_video(path, video)
            return survey_run.reconstruct(path, config, device=device, progress=progress, **options)

        finish_dive(folder, progress, **options)
        results = update_results(folder, reconstruct_one, progress)
    show_results(results, wanted_model=True)
