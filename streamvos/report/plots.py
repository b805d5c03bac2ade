"""The figures, drawn without a window."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from streamvos.core.classes import MaskClass, class_colour, css_colour
from streamvos.core.types import Array
from streamvos.ecology.measurements import Measurements
from streamvos.ecology.planar_area import CM2_PER_M2, ModelMeasures
from streamvos.ecology.steps import step_edges
from streamvos.ecology.summary import Summary
from streamvos.report.example_frames import ExampleFrame
from streamvos.report.model_views import Mosaic
from streamvos.report.wording import range_text
from streamvos.trajectory.along_track import AlongTrack
from streamvos.trajectory.camera_paths import CameraPaths

_INK = "#23323d"
_CORAL_RED = "#d9482b"
_DARK_RED = "#7a2415"
_PALE_RED = "#f0bcb0"
_BARE_SEABED_RGB = (222, 219, 208)
_MAX_CURVE_POINTS = 4000
_MAX_SITE_LETTERS = 40
_MAX_NAMED_PICTURES = 50
_MAX_PICTURE_LETTERS = 20


def _escape_label(name: str) -> str:
    """Keeps a name as text: matplotlib reads dollar signs as a formula, and hides a label with a leading underscore."""
    return name.replace("$", r"\$").lstrip("_")


def _new_axes(width_in: float, height_in: float) -> tuple[Figure, Axes]:
    figure = Figure((width_in, height_in), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e4e8eb")
    axes.set_axisbelow(True)
    return figure, axes


def _add_legend(figure: Figure, columns: int) -> None:
    figure.legend(loc="outside upper left", ncols=columns, frameon=False, fontsize=9)


def _distance_label(track: AlongTrack) -> str:
    return f"Distance along the transect ({'m' if track.scale_source else 'relative units, not metres'})"


def _draw_step_covers(axes: Axes, figures: Measurements, classes: Sequence[MaskClass]) -> None:
    edges = step_edges(figures.track)
    steps = figures.transect
    axes.fill_between(
        np.repeat(edges, 2)[1:-1],
        np.repeat(steps["ci95_low_pct"], 2),
        np.repeat(steps["ci95_high_pct"], 2),
        color=_PALE_RED,
        alpha=0.6,
        lw=0,
        label="The model's doubt, at 95%",
    )
    label = f"Its reading by {figures.summary.reading_basis}"
    axes.stairs(steps["cover_pct"], edges, baseline=None, color=_DARK_RED, lw=0.7, label=label)
    if len(classes) > 1:
        for mask_class in classes:
            axes.stairs(
                figures.transect[f"{mask_class.name}_pct"],
                edges,
                baseline=None,
                color=css_colour(mask_class.id),
                lw=1.4,
                label=_escape_label(mask_class.name),
            )
    axes.update_datalim([(0, 0), (figures.track.length, 0)])  # an end that has no cover shows as a gap


def _draw_headline(axes: Axes, summary: Summary) -> None:
    """Draws the survey's figure as one line across, or its range as two."""
    whole = "Whole transect" if summary.layout == "transect" else "Whole survey"
    if summary.cover_pct is not None:
        name = f"{whole}, audited" if summary.audit else whole
        axes.axhline(summary.cover_pct, color=_INK, lw=1, ls="--", label=f"{name}, {summary.cover_pct:.1f}%")
    elif summary.cover_ci95_pct:
        low_pct, high_pct = summary.cover_ci95_pct
        axes.axhline(low_pct, color=_INK, lw=1, ls=":", label=f"{whole}, {range_text(summary.cover_ci95_pct)}")
        axes.axhline(high_pct, color=_INK, lw=1, ls=":")


def cover_curve(figures: Measurements, classes: Sequence[MaskClass], examples: Sequence[ExampleFrame]) -> Figure:
    """Plots the model's reading of each step and frame along the transect, with the headline and the example frames."""
    figure, axes = _new_axes(9, 3.6)
    if figures.track.length > 0:
        frame_x = figures.track.distance
        _draw_step_covers(axes, figures, classes)
        axes.set_xlabel(_distance_label(figures.track))
    else:
        frame_x = figures.coverage["frame"]
        axes.set_xlabel("Frame (the camera does not travel)")

    frame_cover_pct = figures.coverage["cover_pct"]
    stride = 1 + len(frame_cover_pct) // _MAX_CURVE_POINTS
    line_width = 1.3 if stride == 1 else 0.5
    label = "Its reading of each frame" if figures.track.length > 0 else "The model's reading of each frame"
    axes.plot(frame_x[::stride], frame_cover_pct[::stride], color=_CORAL_RED, lw=line_width, label=label)
    _draw_headline(axes, figures.summary)
    for example in examples:
        point = (frame_x[example.row], example.cover_pct)
        axes.plot(*point, "o", color=_INK, ms=4, clip_on=False)
        axes.annotate(example.letter, point, (0, 6), textcoords="offset points", ha="center", weight="bold", color=_INK)

    top_pct = min(104, max(10, 1.15 * axes.get_ylim()[1]))
    axes.set(ylabel="Coral cover (% of seabed)", ylim=(0, top_pct))
    axes.margins(x=0.01)
    _add_legend(figure, columns=4)
    return figure


def picture_covers(coverage: pd.DataFrame, summary: Summary) -> Figure:
    """Plots the model's reading of each picture by its `name`, with the headline. Nothing joins one to the next."""
    figure, axes = _new_axes(9, 3.8)
    rows = np.arange(len(coverage))
    width_pt = np.clip(400 / len(rows), 0.5, 12)
    low_pct, high_pct = coverage["ci95_low_pct"], coverage["ci95_high_pct"]
    axes.vlines(rows, low_pct, high_pct, color=_PALE_RED, lw=width_pt, label="The model's doubt, at 95%")
    dot_pt = np.clip(width_pt, 1.5, 5)
    axes.plot(rows, coverage["cover_pct"], "o", color=_DARK_RED, ms=dot_pt, clip_on=False, label="Its reading")
    _draw_headline(axes, summary)
    ticks = rows[:: 1 + len(rows) // _MAX_NAMED_PICTURES]
    names = [_escape_label(name[-_MAX_PICTURE_LETTERS:]) for name in coverage["name"].iloc[ticks]]
    axes.set_xticks(ticks, names, rotation=90, fontsize=8)
    axes.set(ylabel="Coral cover (% of seabed)", xlim=(-0.7, len(rows) - 0.3))
    axes.set_ylim(0, min(104, max(10, axes.get_ylim()[1])))
    _add_legend(figure, columns=3)
    return figure


def size_frequency(model: ModelMeasures, classes: Sequence[MaskClass]) -> Figure:
    """Plots the patches' size-frequency distribution, in bins that double in area."""
    patches = model.foreground_patches(classes)
    areas = np.array([patch.outline.area for patch in patches])
    if model.metric:
        areas *= CM2_PER_M2
    cut = np.array([patch.cut_by_edge for patch in patches])
    bins = 2.0 ** np.arange(np.floor(np.log2(areas.min())), np.log2(areas.max()) + 1.01)
    figure, axes = _new_axes(4.5, 3.1)
    axes.hist(
        [areas[~cut], areas[cut]],
        bins.tolist(),
        stacked=True,
        color=[_CORAL_RED, _PALE_RED],
        ec="white",
        label=["Whole", "Cut by the edge"],
    )
    axes.set(xscale="log", xlabel=f"Patch area ({'cm²' if model.metric else 'relative units'})", ylabel="Patches")
    axes.locator_params(axis="y", integer=True)
    _add_legend(figure, columns=2)
    return figure


def rugosity_curve(figures: Measurements) -> Figure:
    """Plots each step's rugosity along the transect."""
    figure, axes = _new_axes(4.5, 3.1)
    axes.stairs(figures.transect["rugosity"], step_edges(figures.track), baseline=None, color=_INK, lw=1.4)
    axes.set(xlabel=_distance_label(figures.track), ylabel="Rugosity (flat is 1)", ylim=(1, None))
    return figure


def _class_image(mosaic: Mosaic) -> Array:
    """Colours the mosaic's cells by class, as RGBA."""
    palette = np.array([_BARE_SEABED_RGB, *(class_colour(class_id) for class_id in range(1, 256))], np.uint8)
    return np.dstack([palette[mosaic.class_ids], mosaic.alpha])


def patch_map(
    mosaic: Mosaic, track: AlongTrack, classes: Sequence[MaskClass], orbit: CameraPaths | None = None
) -> Figure:
    """Maps the classes from above, with the camera's path in the 3D model or, of an orbit, each of its places."""
    left, right, bottom, top = mosaic.extent
    aspect = (top - bottom) / (right - left)
    figure = Figure((9, np.clip(8.2 * aspect + 1, 2.2, 8)), layout="constrained")
    axes = figure.add_subplot()
    axes.imshow(_class_image(mosaic), extent=mosaic.extent, interpolation="antialiased")
    if orbit:
        x, y, _ = np.concatenate([sub_model.centres for sub_model in orbit.segments]).T
        axes.plot(x, y, "o", color=_INK, ms=3, label="Camera")
    for index, section in enumerate(() if orbit else track.sections):
        x, y, _ = section.route.vertices.T
        axes.plot(x, y, color=_INK, lw=1, label="Camera" if index == 0 else None)
        axes.plot(x[0], y[0], "o", color=_INK, ms=5, label="Start" if index == 0 else None)
    for mask_class in classes:  # empty shapes, for the legend
        axes.fill([], [], color=css_colour(mask_class.id), label=_escape_label(mask_class.name))
    unit = "m" if track.scale_source else "relative units"
    x_name, y_name = ("East", "North") if any(section.located for section in track.sections) else ("x", "y")
    axes.set(xlabel=f"{x_name} ({unit})", ylabel=f"{y_name} ({unit})")
    figure.legend(loc="outside upper center", ncols=6, frameon=False, fontsize=9)
    return figure


def point_count_spread(table: pd.DataFrame) -> Figure:
    """Plots the mean and the middle 95% of simulated point counts for each effort, from `point_count_table`."""
    figure, axes = _new_axes(9, 4)
    frame_counts = sorted(set(table["frames"]))
    middle_index = (table["points"].nunique() - 1) / 2
    for index, (points, rows) in enumerate(table.groupby("points")):
        x = np.arange(len(frame_counts)) + 0.11 * (index - middle_index)
        colour = colormaps["viridis"](index / 6)
        axes.vlines(x, rows["low_pct"], rows["high_pct"], color=colour, lw=2.5, label=f"{points} points a frame")
        axes.plot(x, rows["mean_pct"], "o", color=colour, mfc="white", ms=4)
    dense_pct = table["dense_pct"].iloc[0]
    axes.axhline(dense_pct, color=_CORAL_RED, lw=1.2, ls="--", label=f"The model's reading, {dense_pct:.1f}%")
    axes.set_xticks(range(len(frame_counts)), frame_counts)
    axes.set(xlabel="Frames counted", ylabel="Coral in the masks (%): mean, and 95% of counts")
    _add_legend(figure, columns=4)
    return figure


def site_covers(transects: pd.DataFrame, sites: pd.DataFrame) -> Figure:
    """Plots each site's mean and its intervals, on a row for each site and date so that any number of names fit.

    The mean and the transects are marked only where they have a figure.
    """
    figure, axes = _new_axes(9, 1.4 + 0.32 * len(sites))
    rows = np.arange(len(sites))
    low_pct, high_pct = sites["model_ci95_low_pct"], sites["model_ci95_high_pct"]
    axes.hlines(rows, low_pct, high_pct, color=_PALE_RED, lw=11, label="Model error of the mean")
    axes.hlines(rows, sites["ci95_low_pct"], sites["ci95_high_pct"], color=_INK, lw=1.3, label="With sampling error")
    dots = transects.merge(sites[["site", "date"]].assign(row=rows)).dropna(subset="cover_pct")
    if len(dots):
        axes.plot(dots["cover_pct"], dots["row"], "o", color=_CORAL_RED, alpha=0.7, clip_on=False, label="Transect")
    if sites["cover_pct"].notna().any():
        axes.plot(sites["cover_pct"], rows, "|", color=_INK, ms=14, mew=2, label="Mean")
    names = [f"{row.site[:_MAX_SITE_LETTERS]}  {row.date}".strip() or "All" for row in sites.itertuples()]
    axes.set_yticks(rows, [_escape_label(name) for name in names])
    axes.set(xlabel="Coral cover (%), with 95% intervals", ylim=(len(sites) - 0.5, -0.5))
    axes.set_xlim(left=0)
    _add_legend(figure, columns=4)
    return figure
