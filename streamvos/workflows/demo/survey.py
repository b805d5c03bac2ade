"""The demo: the real pipeline, on a rendered transect."""

from dataclasses import dataclass
from pathlib import Path

from streamvos.core.progress import Progress
from streamvos.pipeline import survey_run
from streamvos.store.file_groups import DEMO, MASKS, MODEL, REPORT, RESULTS
from streamvos.store.output_folder import OutputFolder
from streamvos.store.results import Results
from streamvos.store.results_folder import ResultsFolder
from streamvos.workflows.demo.rendered_dive import RenderedDive

_NAME = "demo"


@dataclass(frozen=True)
class Demo:
    """The demo's results, and the truth to hold them against."""

    results: Results
    true_cover_pct: float
    """Of the seabed that the video shows."""


def run_demo(folder: Path, preset: str, device: str, overwrite: bool, progress: Progress) -> Demo:
    """Renders a video with its first mask and its log into the folder, and runs on them."""
    out = ResultsFolder(folder / f"{_NAME}.streamvos")
    out.check(MASKS, MODEL, REPORT)
    out.check_unused(*RESULTS, overwrite=overwrite)
    with OutputFolder(folder).replacing(DEMO, overwrite=True) as staging:
        progress("Rendering a transect", 0, None)
        dive = RenderedDive.steady(length_m=2.6, frames=175)
        video = folder / dive.write(staging, _NAME).name
    nav = video.with_suffix(".nav.csv")
    results = survey_run.run(
        video, out=out.path, nav=nav, preset=preset, device=device, overwrite=overwrite, progress=progress
    )
    return Demo(results, 100 * float((dive.reef.forms[dive.visible_cells()] > 0).mean()))
