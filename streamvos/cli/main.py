"""The commands. Each imports its stage when it runs, so that --help stays quick."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from streamvos.cli import options
from streamvos.cli.terminal import plain_errors, progress_bar, show_outcome, show_scores

app = typer.Typer(
    help="Coral masks, cover and a masked 3D model from reef transect video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


class Export(StrEnum):
    OVERLAY = "overlay"
    DAVIS = "davis"
    COLMAP = "colmap"
    METASHAPE = "metashape"


@app.command()
def run(
    videos: Annotated[
        list[Path], Argument(metavar="VIDEO...", help="A video, its parts in order, or a folder of frames.")
    ],
    mask: Annotated[
        Path | None, Option(help="The first frame's mask, or a folder of masks named by frame number.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: NAME.streamvos in the current folder.")] = None,
    no_3d: Annotated[bool, Option("--no-3d", help="Masks and cover only.")] = False,
    model: Annotated[str, Option(metavar="NAME_OR_PATH", help="The built-in model, or a model file.")] = "coral",
    preset: options.Preset = "default",
    config: options.Config = None,
    device: options.Device = "auto",
    intrinsics: options.Intrinsics = None,
    overwrite: options.Overwrite = False,
    nav: options.Nav = None,
    nav_offset: options.NavOffset = None,
    nav_units: options.NavUnits = None,
    video_start: options.VideoStart = None,
    length: options.Length = None,
    altitude: options.Altitude = None,
    lasers: options.Lasers = None,
    belt_width: options.BeltWidth = None,
    min_patch: options.MinPatch = None,
) -> None:
    """Turn a transect video into masks, a cover curve, a 3D model and a report."""
    from streamvos import pipeline

    with plain_errors(), progress_bar() as progress:
        results = pipeline.run(
            videos, mask, out, no_3d=no_3d, model=model, preset=preset, config=config, device=device,
            intrinsics=intrinsics, overwrite=overwrite, progress=progress, nav=nav, nav_offset_s=nav_offset,
            nav_units=nav_units, video_start=video_start, length_m=length, altitude_m=altitude,
            laser_spacing_m=lasers, belt_width_m=belt_width, min_patch_cm2=min_patch,
        )  # fmt: skip
    show_outcome(results, wanted_model=not no_3d)


@app.command()
def reconstruct(
    folder: options.ResultsDir,
    config: options.Config = None,
    intrinsics: options.Intrinsics = None,
    nav: options.Nav = None,
    nav_offset: options.NavOffset = None,
    nav_units: options.NavUnits = None,
    video_start: options.VideoStart = None,
    length: options.Length = None,
    altitude: options.Altitude = None,
    lasers: options.Lasers = None,
    belt_width: options.BeltWidth = None,
    min_patch: options.MinPatch = None,
) -> None:
    """Build the 3D model from stored masks, or go on with an interrupted one, and update the report."""
    from streamvos import pipeline

    with plain_errors(), progress_bar() as progress:
        results = pipeline.reconstruct(
            folder, config, intrinsics, progress, nav=nav, nav_offset_s=nav_offset, nav_units=nav_units,
            video_start=video_start, length_m=length, altitude_m=altitude, laser_spacing_m=lasers,
            belt_width_m=belt_width, min_patch_cm2=min_patch,
        )  # fmt: skip
    show_outcome(results, wanted_model=True)


@app.command()
def report(
    folder: options.ResultsDir, belt_width: options.BeltWidth = None, min_patch: options.MinPatch = None
) -> None:
    """Write the tables, figures and report again from the stored masks and model."""
    from streamvos import pipeline

    with plain_errors(), progress_bar() as progress:
        results = pipeline.report(folder, progress, belt_width_m=belt_width, min_patch_cm2=min_patch)
    show_outcome(results, wanted_model=False)


@app.command()
def export(
    folder: options.ResultsDir,
    kind: Annotated[Export, Argument(help="An overlay video, PNG masks, or keyframes with masks for a 3D tool.")],
    out: Annotated[Path, Option(help="A video file for overlay; otherwise a folder.")],
    coral_only: Annotated[bool, Option("--coral-only", help="For the 3D tools, mask out bare seabed too.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write results in a form that other tools read."""
    from streamvos.export import export

    with plain_errors(), progress_bar() as progress:
        written = export(folder, kind, out, coral_only, overwrite, progress)
    typer.echo(f"Wrote {written}")


@app.command("eval")
def evaluate(
    predicted: Annotated[Path, Argument(help="A results folder, a folder of them, or PNG masks.")],
    truth: Annotated[Path, Argument(help="A DAVIS or CoralVOS data set, or folders of masks.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Score masks against true ones: J, F, J&F and cover error, in percent."""
    from streamvos.evaluate import evaluate

    with plain_errors():
        scores = evaluate(predicted, truth)
    if as_json:
        typer.echo(json.dumps(scores, indent=2))
    else:
        show_scores(scores)


@app.command()
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where the video and its results go.")] = Path("streamvos-demo"),
    preset: options.Preset = "default",
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Render a short transect with a mask for its first frame, and run on it."""
    from streamvos.demo.run import run_demo

    with plain_errors(), progress_bar() as progress:
        results, true_cover_pct = run_demo(out, preset, device, overwrite, progress)
    typer.echo(f"True cover of the rendered seabed: {true_cover_pct:.1f}%")
    show_outcome(results, wanted_model=True)


def main() -> None:
    app(prog_name="streamvos")
