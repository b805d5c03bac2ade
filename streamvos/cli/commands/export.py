"""`streamvos export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from streamvos.cli.options import MovedVideo, Overwrite, ResultsDir
from streamvos.cli.terminal import plain_errors, progress_bar

_POINTS = "For coralnet and cpce"


class Export(StrEnum):
    """The kinds of export."""

    OVERLAY = "overlay"
    DAVIS = "davis"
    COLMAP = "colmap"
    METASHAPE = "metashape"
    CORALNET = "coralnet"
    CPCE = "cpce"


def export(
    folder: ResultsDir,
    kind: Annotated[Export, Argument(help="A video, PNG masks, keyframes for a 3D tool, or frames to count.")],
    out: Annotated[Path, Option(help="A video file for overlay; otherwise a folder.")],
    coral_only: Annotated[bool, Option("--coral-only", help="For the 3D tools, mask out bare seabed too.")] = False,
    overwrite: Overwrite = False,
    video: MovedVideo = None,
    frames: Annotated[int, Option(min=1, help="How many, at even distances.", rich_help_panel=_POINTS)] = 30,
    spacing: Annotated[
        float | None, Option(metavar="METRES", min=0.01, help="In place of --frames.", rich_help_panel=_POINTS)
    ] = None,
    points: Annotated[int, Option(min=1, max=1000, help="On each frame.", rich_help_panel=_POINTS)] = 50,
    with_labels: Annotated[
        bool, Option("--with-labels", help="Fill in the model's answers.", rich_help_panel=_POINTS)
    ] = False,
    seed: Annotated[int, Option(min=0, help="For where the points fall.", rich_help_panel=_POINTS)] = 0,
) -> None:
    """Write results in a form that other tools read."""
    from streamvos.pipeline.survey_run import point_to_video
    from streamvos.workflows.export.davis_masks import export_davis
    from streamvos.workflows.export.overlay_video import export_overlay
    from streamvos.workflows.export.photogrammetry import export_keyframes
    from streamvos.workflows.export.point_frames import Sampling, export_points

    with plain_errors(), progress_bar() as progress:
        store = point_to_video(folder, video)
        match kind:
            case Export.OVERLAY:
                written = export_overlay(store, out, overwrite, progress)
            case Export.DAVIS:
                written = export_davis(store, out, overwrite, progress)
            case Export.COLMAP | Export.METASHAPE:
                written = export_keyframes(store, out, kind, coral_only, overwrite, progress)
            case Export.CORALNET | Export.CPCE:
                sampling = Sampling(frames, spacing, points, with_labels, seed)
                written = export_points(store, out, kind, sampling, overwrite, progress)
    typer.echo(f"Wrote {written}")
