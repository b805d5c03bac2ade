"""Scores as tables in the terminal."""

from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    import pandas as pd

_MAX_NAMES_LISTED = 8
_REASONS_UNSCORED = {"not_predicted": "truth but no prediction", "no_truth": "a prediction but no truth"}
_PHOTO_METRICS = ("IoU", "AP_boxes", "AP_polygons")


def _warn_of_unscored(scores: dict[str, Any]) -> None:
    for key, reason in _REASONS_UNSCORED.items():
        names = scores.get(key)
        if not names:
            continue
        listed = ", ".join(names[:_MAX_NAMES_LISTED])
        if len(names) > _MAX_NAMES_LISTED:
            listed += f" and {len(names) - _MAX_NAMES_LISTED} more"
        typer.echo(f"Left out, with {reason}: {listed}", err=True)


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


def _metric_cell(value: float | None) -> str:
    text = "-" if value is None else f"{value:.3f}"
    return text.rjust(12)


def show_photo_scores(scores: dict[str, Any]) -> None:
    """Prints each class's IoU and average precision on photos, their means, and the scores of live coral."""
    means = {metric: scores[f"m{metric}"] for metric in _PHOTO_METRICS}
    rows = scores["classes"] | {"(mean)": means}
    width = max(map(len, rows))
    typer.echo(f"{'class':{width}}         IoU    AP boxes AP polygons")
    for name, row in rows.items():
        cells = "".join(_metric_cell(row[metric]) for metric in _PHOTO_METRICS)
        typer.echo(f"{name:{width}}{cells}")
    if scores["coral_IoU"] is not None:
        typer.echo(
            f"Live coral: IoU {scores['coral_IoU']:.3f}, cover error {scores['cover_error_pct']:.1f} points a picture"
        )
    _warn_of_unscored(scores)


def show_point_counts(table: pd.DataFrame) -> None:
    """Prints the standard deviation of simulated point counts, by the number of frames and of points in each."""
    dense_pct = table["dense_pct"].iloc[0]
    typer.echo(f"Every pixel gives {dense_pct:.1f}% by travel. The standard deviation of a count, in points:")
    typer.echo(table.pivot(index="frames", columns="points", values="sd_pct").round(1).to_string())
