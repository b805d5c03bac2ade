"""The demo: the real pipeline, on a rendered transect."""

from pathlib import Path

from streamvos.core.progress import Progress
from streamvos.pipeline import survey_run
from streamvos.store.results import Results
from streamvos.store.results_folder import ResultsFolder
from streamvos.workflows.demo.dive import RenderedDive

_NAME = "demo"


def run_demo(folder: Path, preset: str, device: str, overwrite: bool, progress: Progress) -> tuple[Results, float]:
    """Also gives the true cover of the seabed that the video shows, in percent."""
    out = folder / f"{_NAME}.streamvos"
    ResultsFolder(out).check_free(overwrite)
    progress("Rendering a transect", 0, None)
    dive = RenderedDive.steady(length_m=2.6, frames=175)
    video = dive.write(folder, _NAME)
    nav = video.with_suffix(".nav.csv")
    results = survey_run.run(
        video, out=out, nav=nav, preset=preset, device=device, overwrite=overwrite, progress=progress
    )
    return results, 100 * float((dive.reef.forms[dive.seen()] > 0).mean())
