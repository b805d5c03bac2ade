"""`streamvos eval`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from streamvos.cli.options import AsJson
from streamvos.cli.scores import show_photo_scores, show_video_scores
from streamvos.cli.terminal import plain_errors


def evaluate(
    predicted: Annotated[Path, Argument(help="Results, PNG masks, what `classify` wrote, or an ImageCLEF submission.")],
    truth: Annotated[Path, Argument(help="A data set, folders of masks, or ImageCLEF or COCO annotations.")],
    as_json: AsJson = False,
) -> None:
    """Score masks against true ones: J and F for video, and IoU and mAP for photos."""
    from streamvos.formats.annotations.coco import COCO_NAME

    if predicted.is_file() or (predicted / COCO_NAME).is_file():
        from streamvos.evaluation.photos import evaluate_photos as compute_scores

        show_scores = show_photo_scores
    else:
        from streamvos.evaluation.videos import evaluate_videos as compute_scores

        show_scores = show_video_scores
    with plain_errors():
        scores = compute_scores(predicted, truth)
    if as_json:
        typer.echo(json.dumps(scores, indent=2))
    else:
        show_scores(scores)
