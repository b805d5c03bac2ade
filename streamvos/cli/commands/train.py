"""`streamvos train`."""

import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from streamvos.cli.options import (
    AsJson,
    Classes,
    Device,
    Overwrite,
)
from streamvos.cli.scores import list_names, show_photo_scores, show_video_scores
from streamvos.cli.terminal import plain_errors, progress_bar

if TYPE_CHECKING:
    from streamvos.learn.train import TrainingResult


class Method(StrEnum):
    """The choices of `--method`."""

    DECODER = "decoder"
    FOREST = "forest"


def _show_result(result: TrainingResult, out: Path) -> None:
    if result.pictures:
        typer.echo(f"Scores on {len(result.validation)} kept out of training: {list_names(result.validation)}")
        show_photo_scores(result.pictures)
        if result.poor_classes:
            typer.echo(
                f"Poorly learned: {list_names(result.poor_classes)}. The model misses most of each, or finds far too "
                "much of it, so do not rely on that cover. Label more of it, or merge classes with --classes."
            )
        if result.unscored_classes:
            typer.echo(f"Not checked, since none was among those: {list_names(result.unscored_classes)}.")
    else:
        typer.echo("There are no scores: nothing that is new to the model could be kept apart. Label another video.")
    if result.videos:
        show_video_scores(result.videos)
    typer.echo(f"Wrote {out}, which then learned from those too." if result.refitted else f"Wrote {out}")


def train(
    data: Annotated[Path, Argument(help="A folder of masks, outlines, points, labelled videos or audited results.")],
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write, for --model.")],
    classes: Classes = None,
    method: Annotated[Method, Option(help="Fine-tune a decoder, or fit the 2019 random forest.")] = Method.DECODER,
    start: Annotated[
        str | None, Option("--from", metavar="NAME_OR_PATH", help="The model to fine-tune. Default: coral.")
    ] = None,
    val: Annotated[
        list[str] | None, Option(metavar="NAME", help="A video or image to keep apart. Repeat for more.")
    ] = None,
    propagate: Annotated[
        bool, Option("--propagate", help="Also propagate each validation video from its first mask, as CoralVOS does.")
    ] = False,
    views: Annotated[
        int | None, Option(min=12, help="Altered crops to learn from. Default: by the data's size.")
    ] = None,
    steps: Annotated[int | None, Option(min=1, help="Default: by the number of views.")] = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Make a model from your own labels, and score it on those kept apart."""
    from streamvos.learn.train import train

    with plain_errors(), progress_bar() as progress:
        result = train(
            data, out, classes=classes, method=method, start=start, val=val or (), propagate=propagate, views=views,
            steps=steps, device=device, overwrite=overwrite, progress=progress,
        )  # fmt: skip
    if as_json:
        typer.echo(json.dumps(asdict(result), indent=2))
    else:
        _show_result(result, out)
