"""The commands that work on results."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from streamvos.cli.options import AsJson, Config, Device, Measures, Overwrite, ResultsDir, Scale, taking
from streamvos.cli.scores import show_point_counts, show_still_scores, show_video_scores
from streamvos.cli.terminal import plain_errors, progress_bar, show_outcome

_POINTS = "For coralnet and cpce"


class Export(StrEnum):
    OVERLAY = "overlay"
    DAVIS = "davis"
    COLMAP = "colmap"
    METASHAPE = "metashape"
    CORALNET = "coralnet"
    CPCE = "cpce"


@taking(Scale, Measures)
def reconstruct(folder: ResultsDir, config: Config = None, device: Device = "auto", **options: Any) -> None:
    """Build the 3D model from stored masks and update the report. This also finishes a live dive."""
    from streamvos import pipeline
    from streamvos.live.finish import finish_dive

    with plain_errors(), progress_bar() as progress:
        finish_dive(folder, progress, **options)
        results = pipeline.reconstruct(folder, config, device=device, progress=progress, **options)
    show_outcome(results, wanted_model=True)


@taking(Measures)
def report(folder: ResultsDir, **options: Any) -> None:
    """Write the tables, figures and report again from the stored masks and model."""
    from streamvos import pipeline

    with plain_errors(), progress_bar() as progress:
        results = pipeline.report(folder, progress, **options)
    show_outcome(results, wanted_model=False)


def export(
    folder: ResultsDir,
    kind: Annotated[Export, Argument(help="A video, PNG masks, keyframes for a 3D tool, or frames to count.")],
    out: Annotated[Path, Option(help="A video file for overlay; otherwise a folder.")],
    coral_only: Annotated[bool, Option("--coral-only", help="For the 3D tools, mask out bare seabed too.")] = False,
    overwrite: Overwrite = False,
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
    from streamvos.export import export
    from streamvos.export_points import Sampling

    sampling = Sampling(frames, spacing, points, with_labels, seed)
    with plain_errors(), progress_bar() as progress:
        written = export(folder, kind, out, coral_only, overwrite, sampling, progress)
    typer.echo(f"Wrote {written}")


def points(
    folder: ResultsDir, repeats: Annotated[int, Option(min=20, max=100_000, help="Of each count.")] = 1000
) -> None:
    """Show what counting random points would have given, against every pixel."""
    from streamvos.points import compare_point_counts

    with plain_errors():
        show_point_counts(compare_point_counts(folder, repeats))
    typer.echo(f"Plot: {folder / 'points.png'}")


def evaluate(
    predicted: Annotated[Path, Argument(help="Results, PNG masks, what `classify` wrote, or an ImageCLEF submission.")],
    truth: Annotated[Path, Argument(help="A data set, folders of masks, or ImageCLEF or COCO annotations.")],
    as_json: AsJson = False,
) -> None:
    """Score masks against true ones: J and F for video, and IoU and mAP for photos."""
    from streamvos.evaluate import evaluate
    from streamvos.formats.outlines import COCO_NAME

    stills = predicted.is_file() or (predicted / COCO_NAME).is_file()
    if stills:
        from streamvos.evaluate_stills import evaluate_stills
    with plain_errors():
        scores = (evaluate_stills if stills else evaluate)(predicted, truth)
    if as_json:
        typer.echo(json.dumps(scores, indent=2))
    else:
        (show_still_scores if stills else show_video_scores)(scores)
