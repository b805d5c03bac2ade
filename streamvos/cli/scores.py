"""Scores as tables in the terminal."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    import pandas as pd

_MAX_NAMES_LISTED = 12
_REASONS_UNSCORED = {"not_predicted": "truth but no prediction", "no_truth": "a prediction but no truth"}
_PHOTO_HEADINGS = {
    "true_pct": "true %",
    "found_pct": "found %",
    "recall": "recall",
    "IoU": "IoU",
    "AP_boxes": "AP boxes",
    "AP_polygons": "AP polygons",
}


def list_names(names: Sequence[str]) -> str:
    """Joins the first few names, and counts the rest."""
    listed = ", ".join(names[:_MAX_NAMES_LISTED])
    return f"{listed} and {len(names) - _MAX_NAMES_LISTED} more" if len(names) > _MAX_NAMES_LISTED else listed


def _warn_of_unscored(scores: dict[str, Any]) -> None:
    for key, reason in _REASONS_UNSCORED.items():
        if names := scores.get(key):
            typer.echo(f"Left out, with {reason}: {list_names(names)}", err=True)


def show_video_scores(scores: dict[str, Any]) -> None:
    """Prints J, F, J&F and the cover error for each video, for its classes, and overall."""
    rows = []
    for name, video in scores["videos"].items():
        rows.append((name, video))
        for class_id, class_scores in video.get("classes", {}).items():
            rows.append((f"  class {class_id}", class_scores))
    rows.append(("overall", scores))
    width = max(len(name) for name, _ in rows)
    typer.echo(f"{'video':{width}}      J      F    J&F  cover error")
    for name, row in rows:
        typer.echo(f"{name:{width}} {row['J']:6.1f} {row['F']:6.1f} {row['J&F']:6.1f} {row['cover_error_pct']:12.1f}")
    _warn_of_unscored(scores)


def _show_table(rows: Sequence[Sequence[str]]) -> None:
    """Prints rows of text, the first column to the left and the others to the right."""
    first_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        typer.echo(
            "  ".join(
                [name.ljust(first_width), *(cell.rjust(width) for cell, width in zip(cells, widths, strict=True))]
            )
        )


def _score_row(name: str, scores: Mapping[str, Any], keys: Sequence[str]) -> list[str]:
    decimals = {key: 1 if key.endswith("_pct") else 3 for key in keys}
    return [name, *("-" if scores.get(key) is None else f"{scores[key]:.{decimals[key]}f}" for key in keys)]


def show_photo_scores(scores: dict[str, Any]) -> None:
    """Prints each class's true and found cover, recall, IoU and average precision, and those of live coral."""
    keys = [key for key in _PHOTO_HEADINGS if not key.startswith("AP") or scores[f"m{key}"] is not None]
    rows = dict(scores["classes"])
    if len(rows) > 1:
        rows["(mean)"] = {key: scores.get(f"m{key}") for key in keys}
        rows["(live coral)"] = scores["coral"] | {"IoU": scores["coral_IoU"]}
    headings = ["class", *(_PHOTO_HEADINGS[key] for key in keys)]
    _show_table([headings, *(_score_row(name, row, keys) for name, row in rows.items())])
    if scores["coral_IoU"] is not None:
        coral = scores["coral"]
        counts = f"{coral['right_count']} of its {coral['true_count']} points"
        recalled = counts if scores.get("points") else f"{coral['recall']:.0%} of it"
        typer.echo(
            f"Live coral: {coral['found_pct']:.1f}% for a true {coral['true_pct']:.1f}%, and {recalled} found. "
            f"IoU {scores['coral_IoU']:.3f}, cover error {scores['cover_error_pct']:.1f} points a picture"
        )
    _warn_of_unscored(scores)


def show_point_scores(scores: dict[str, Any]) -> None:
    """Prints the confusion matrix of a point count, and then its scores."""
    confusion = scores["confusion"]
    typer.echo(f"{scores['points']} points on the seabed of {scores['images']} pictures. Rows are your labels.")
    headings = ["true \\ found", *next(iter(confusion.values()))]
    _show_table([headings, *([label, *map(str, counts.values())] for label, counts in confusion.items())])
    typer.echo()
    show_photo_scores(scores)


def show_point_counts(table: pd.DataFrame) -> None:
    """Prints the standard deviation of simulated point counts, by the number of frames and of points in each."""
    dense_pct = table["dense_pct"].iloc[0]
    typer.echo(f"Every pixel gives {dense_pct:.1f}% by travel. The standard deviation of a count, in points:")
    typer.echo(table.pivot(index="frames", columns="points", values="sd_pct").round(1).to_string())
