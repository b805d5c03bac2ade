"""`streamvos reconstruct`."""

from typing import Any

from streamvos.cli.options import Config, Device, Measures, MovedVideo, ResultsDir, Scale, taking
from streamvos.cli.terminal import plain_errors, progress_bar, show_outcome


@taking(Scale, Measures)
def reconstruct(
    folder: ResultsDir, config: Config = None, device: Device = "auto", video: MovedVideo = None, **options: Any
) -> None:
    """Build the 3D model from stored masks and update the report. This also finishes a live dive."""
    from streamvos.live.finish import finish_dive
    from streamvos.pipeline import survey_run

    with plain_errors(), progress_bar() as progress:
        finish_dive(folder, progress, **options)
        survey_run.point_to_video(folder, video)
        results = survey_run.reconstruct(folder, config, device=device, progress=progress, **options)
    show_outcome(results, wanted_model=True)
