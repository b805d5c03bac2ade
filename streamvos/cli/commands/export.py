"""`streamvos export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from streamvos.cli.options import MovedVideo, Overwrite
from streamvos.cli.terminal import plain_errors, progress_bar

_POINTS = "For coralnet, cpce and mermaid"
_TO_COUNT = "For coralnet and cpce"
_MERMAID = "For mermaid, where a manifest does not say"


class Export(StrEnum):
    """The kinds of export."""

    OVERLAY = "overlay"
    DAVIS = "davis"
    COLMAP = "colmap"
    METASHAPE = "metashape"
    CORALNET = "coralnet"
    CPCE = "cpce"
    MERMAID = "mermaid"


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="A results folder or, for mermaid, also a batch's.")],
    kind: Annotated[
        Export, Argument(help="A video, PNG masks, keyframes for a 3D tool, frames to count, or MERMAID's table.")
    ],
    out: Annotated[Path, Option(help="A video file for overlay, a CSV file for mermaid, and otherwise a folder.")],
    coral_only: Annotated[bool, Option("--coral-only", help="For the 3D tools, mask out bare seabed too.")] = False,
    overwrite: Overwrite = False,
    video: MovedVideo = None,
    frames: Annotated[
        int | None,
        Option(min=1, help="How many, at even distances. Default 30, or every photo.", rich_help_panel=_POINTS),
    ] = None,
    spacing: Annotated[
        float | None, Option(metavar="METRES", min=0.01, help="In place of --frames.", rich_help_panel=_TO_COUNT)
    ] = None,
    points: Annotated[
        int | None,
        Option(min=1, max=1000, help="On each frame. Default 50, or 100 for mermaid.", rich_help_panel=_POINTS),
    ] = None,
    with_labels: Annotated[
        bool, Option("--with-labels", help="Fill in the model's answers.", rich_help_panel=_TO_COUNT)
    ] = False,
    code: Annotated[
        list[str] | None,
        Option(metavar="CLASS=CODE", help="Your own label for a class. Repeat for more.", rich_help_panel=_POINTS),
    ] = None,
    seed: Annotated[int, Option(min=0, help="For where the points fall.", rich_help_panel=_TO_COUNT)] = 0,
    site: Annotated[str | None, Option(metavar="NAME", help="As in your project.", rich_help_panel=_MERMAID)] = None,
    date: Annotated[str | None, Option(metavar="DAY", help="Like 2024-08-15.", rich_help_panel=_MERMAID)] = None,
    management: Annotated[str | None, Option(metavar="NAME", help="The regime.", rich_help_panel=_MERMAID)] = None,
    observers: Annotated[
        str | None, Option(metavar="EMAILS", help="Separated by commas.", rich_help_panel=_MERMAID)
    ] = None,
    depth: Annotated[
        float | None, Option(metavar="METRES", min=0, max=11_000, help="Of the seabed.", rich_help_panel=_MERMAID)
    ] = None,
    quadrat_size: Annotated[
        float | None, Option(metavar="M2", min=0.001, max=1000, help="One picture's seabed.", rich_help_panel=_MERMAID)
    ] = None,
) -> None:
    """Write results in a form that other tools read."""
    from streamvos.pipeline.survey_run import point_to_video
    from streamvos.store.campaign_file import FieldNotes
    from streamvos.workflows.export.davis_masks import export_davis
    from streamvos.workflows.export.mermaid import MermaidOptions, export_mermaid
    from streamvos.workflows.export.overlay_video import export_overlay
    from streamvos.workflows.export.photogrammetry import export_keyframes
    from streamvos.workflows.export.point_frames import Sampling, export_points

    sampling = Sampling(frames, spacing, points, with_labels, seed, code or ())
    with plain_errors(), progress_bar() as progress:
        match kind:
            case Export.OVERLAY:
                written = export_overlay(point_to_video(folder, video), out, overwrite, progress)
            case Export.DAVIS:
                written = export_davis(point_to_video(folder, video), out, overwrite, progress)
            case Export.COLMAP | Export.METASHAPE:
                written = export_keyframes(point_to_video(folder, video), out, kind, coral_only, overwrite, progress)
            case Export.CORALNET | Export.CPCE:
                written = export_points(point_to_video(folder, video), out, kind, sampling, overwrite, progress)
            case Export.MERMAID:
                notes = FieldNotes(management=management, observers=observers, depth_m=depth, quadrat_m2=quadrat_size)
                written = export_mermaid(folder, out, MermaidOptions(site, date, notes), sampling, overwrite)
    typer.echo(f"Wrote {written}")
