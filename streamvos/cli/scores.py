"""Scores as tables in the terminal."""

from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    import pandas as pd


def _left_out(scores: dict[str, Any]) -> None:
    for key, why in (("not_predicted", "truth but no prediction"), ("no_truth", "a prediction but no truth")):
        if names := scores.get(key):
            typer.echo(
                f"Left out, with {why}: {', '.join(names[:8])}{f' and {len(names) - 8} more' * (len(names) > 8)}",
                err=True,
            )


def show_video_scores(scores: dict[str, Any]) -> None:
    rows = []
    for name, video in scores["videos"].items():
        rows += [(name, video), *((f"  class {i}", values) for i, values in video.get("classes", {}).items())]
    width = max(len(name) for name, _ in [*rows, ("overall", None)])
    typer.echo(f"{'video':{width}}      J      F    J&F  cover error")
    for name, row in [*rows, ("overall", scores)]:
        typer.echo(f"{name:{width}} {row['J']:6.1f} {row['F']:6.1f} {row['J&F']:6.1f} {row['cover_error_pct']:12.1f}")
    _left_out(scores)


def show_still_scores(scores: dict[str, Any]) -> None:
    keys = ("IoU", "AP_boxes", "AP_polygons")
    rows = scores["classes"] | {"(mean)": {key: scores[f"m{key}"] for key in keys}}
    width = max(map(len, rows))
    typer.echo(f"{'class':{width}}         IoU    AP boxes AP polygons")
    for name, row in rows.items():
        typer.echo(
            f"{name:{width}}" + "".join(f"{'-':>12}" if row[key] is None else f"{row[key]:12.3f}" for key in keys)
        )
    if scores["coral_IoU"] is not None:
        typer.echo(
            f"Live coral: IoU {scores['coral_IoU']:.3f}, cover error {scores['cover_error_pct']:.1f} points a picture"
        )
    _left_out(scores)


def show_point_counts(table: "pd.DataFrame") -> None:
    typer.echo(
        f"Every pixel gives {table['dense_pct'].iloc[0]:.1f}% by travel. The standard deviation of a count, in points:"
    )
    typer.echo(table.pivot(index="frames", columns="points", values="sd_pct").round(1).to_string())
