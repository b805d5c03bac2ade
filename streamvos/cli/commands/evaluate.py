"""`streamvos eval`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from streamvos.cli.options import AsJson
from streamvos.cli.scores import show_photo_scores, show_point_scores, show_video_scores
from streamvos.cli.terminal import plain_errors


def evaluate(
    predicted: Annotated[Path, Argument(help="Results, PNG masks, what `classify` wrote, or ImageCLEF or COCO files.")],
    truth: Annotated[Path, Argument(help="Masks, ImageCLEF or COCO annotations, or CoralNet or CPCe points.")],
    as_json: AsJson = False,
) -> None:
    """Score masks against true ones or point counts: J and F for video, IoU and mAP for photos, a confusion matrix."""
    from streamvos.evaluation.points import evaluate_points, truth_is_points
    from streamvos.formats.annotations.coco import COCO_NAME

    with plain_errors():
        if truth_is_points(truth):
            scores = evaluate_points(predicted, truth)
            show_scores = show_point_scores
        elif predicted.is_file() or (predicted / COCO_NAME).is_file():
            from streamvos.evaluation.photos import evaluate_photos

            scores = evaluate_photos(predicted, truth)
            show_scores = show_photo_scores
        else:
            from streamvos.evaluation.videos import evaluate_videos

            scores = evaluate_videos(predicted, truth)
            show_scores = show_video_scores
    if as_json:
        typer.echo(json.dumps(scores, indent=2))
    else:
        show_scores(scores)
