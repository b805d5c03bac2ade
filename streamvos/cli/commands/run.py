"""`streamvos run`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from streamvos.cli.options import RUN, Overwrite, Points, Videos, taking
from streamvos.cli.terminal import plain_errors, progress_bar, show_outcome


@taking(Points, *RUN)
def run(
    videos: Videos,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: NAME.streamvos in the current folder.")] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Turn a transect video into masks, a cover curve, a 3D model and a report."""
    from streamvos.pipeline import survey_run

    with plain_errors(), progress_bar() as progress:
        results = survey_run.run(videos, out=out, overwrite=overwrite, progress=progress, **options)
    show_outcome(results, wanted_model=not options["no_3d"])
