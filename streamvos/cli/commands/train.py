"""`streamvos train`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from streamvos.cli.options import (
    AsJson,
    Classes,
    Device,
    Overwrite,
)
from streamvos.cli.scores import show_still_scores, show_video_scores
from streamvos.cli.terminal import plain_errors, progress_bar


class Method(StrEnum):
    DECODER = "decoder"
    FOREST = "forest"


def train(
    data: Annotated[Path, Argument(help="A folder of masks, outlines, points or labelled videos.")],
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write, for --model.")],
    classes: Classes = None,
    method: Annotated[Method, Option(help="Fine-tune a decoder, or fit the 2019 random forest.")] = Method.DECODER,
    start: Annotated[str, Option("--from", metavar="NAME_OR_PATH", help="The model to fine-tune.")] = "coral",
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
        scores = train(
            data, out, classes=classes, method=method, start=start, val=val or (), propagate=propagate, views=views,
            steps=steps, device=device, overwrite=overwrite, progress=progress,
        )  # fmt: skip
    if as_json:
        typer.echo(json.dumps(scores, indent=2))
        return
    if names := scores["validation"]:
        typer.echo(f"Scores on {len(names)} kept out of training: {', '.join(names[:6])}{', ...' * (len(names) > 6)}")
        show_still_scores(scores["pictures"])
    else:
        typer.echo("There are no scores: nothing that is new to the model could be kept apart. Label another video.")
    if scores["videos"]:
        show_video_scores(scores["videos"])
    typer.echo(f"Wrote {out}" + ", which then learned from those too." * scores["refitted"])
