"""The figures, drawn without a window."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from streamvos.core.classes import MaskClass, class_colour, css_colour, foreground_ids
from streamvos.core.types import Array
from streamvos.ecology.measurements import Measurements

if TYPE_CHECKING:
    import pandas as pd

INK, CORAL_RED = "#23323d", "#d9482b"
_MAX_MOMENTS = 6


@dataclass(frozen=True)
class Moment:
    """A frame that the report shows."""

    letter: str
    frame: int
    row: int
    kind: str
    distance: float
    cover_pct: float


def peaks_and_troughs(figures: Measurements, rows: Sequence[int]) -> list[Moment]:
    """The highest peaks and lowest troughs in turn, each some way from those before it."""
    coverage, course = figures.coverage, figures.course
    among = np.array(rows, int)
    cover, seabed = (np.asarray(coverage[name])[among] for name in ("cover_pct", "seabed_pct"))
    distance = course.distance[among]
    free = np.isfinite(cover + distance) & (seabed >= 0.5 * seabed.max(initial=0))
    apart = np.abs(distance[:, None] - distance)
    nearby = np.where(free & (apart <= course.length / 12), cover, np.nan)
    chosen = {}
    for turn in range(_MAX_MOMENTS):
        sign = -1 if turn % 2 else 1
        extreme = free & ~(sign * nearby > sign * cover[:, None]).any(1)
        if (candidates := np.flatnonzero(extreme)).size:
            index = candidates[np.argmax(sign * cover[candidates])]
            chosen[index] = "peak" if sign > 0 else "trough"
            free &= apart[index] > course.length / 15
    return [
        Moment(
            "ABCDEF"[place],
            int(coverage["frame"][among[i]]),
            int(among[i]),
            chosen[i],
            float(distance[i]),
            float(cover[i]),
        )
        for place, i in enumerate(sorted(chosen, key=lambda i: distance[i]))
    ]


def as_text(name: str) -> str:
    """matplotlib reads text between dollar signs as a formula, and hides a label that starts with an underscore."""
    return name.replace("$", r"\$").lstrip("_")


def new_axes(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e4e8eb")
    axes.set_axisbelow(True)
    return figure, axes


def _along_label(figures: Measurements) -> str:
    return f"Distance along the transect ({'m' if figures.course.scale_source else 'relative units, not metres'})"


def _edges(figures: Measurements) -> Array:
    return np.append(figures.transect["start"], figures.transect["end"].iloc[-1])


def cover_curve(figures: Measurements, classes: Sequence[MaskClass], moments: Sequence[Moment]) -> Figure:
    figure, axes = new_axes(9, 3.6)
    summary, cover, along = figures.summary, figures.coverage["cover_pct"], figures.course.distance
    if figures.course.length > 0:
        label = f"Cover by {summary['cover_basis']}"
        axes.stairs(figures.transect["cover_pct"], _edges(figures), fill=True, color=CORAL_RED, alpha=0.3, label=label)
        for mask_class in classes if len(classes) > 1 else ():
            values = figures.transect[f"{mask_class.name}_pct"]
            axes.stairs(
                values,
                _edges(figures),
                baseline=None,
                color=css_colour(mask_class.id),
                lw=1.4,
                label=as_text(mask_class.name),
            )
        axes.set_xlabel(_along_label(figures))
        axes.update_datalim([(0, 0), (figures.course.length, 0)])  # an end that has no cover shows as a gap
    else:
        along = figures.coverage["frame"]
        axes.set_xlabel("Frame (the camera does not travel)")
    every = 1 + len(cover) // 4000
    axes.plot(along[::every], cover[::every], color=CORAL_RED, lw=1.3 if every == 1 else 0.5, label="Each frame's view")
    if summary["cover_pct"] is not None:
        axes.axhline(
            summary["cover_pct"], color=INK, lw=1, ls="--", label=f"Whole transect, {summary['cover_pct']:.1f}%"
        )
    for moment in moments:
        place = (along[moment.row], moment.cover_pct)
        axes.plot(*place, "o", color=INK, ms=4, clip_on=False)
        axes.annotate(moment.letter, place, (0, 6), textcoords="offset points", ha="center", weight="bold", color=INK)
    axes.set(ylabel="Coral cover (% of seabed)", ylim=(0, min(104, max(10, 1.15 * axes.get_ylim()[1]))))
    axes.margins(x=0.01)
    figure.legend(loc="outside upper left", ncols=4, frameon=False, fontsize=9)
    return figure


def size_frequency(figures: Measurements, classes: Sequence[MaskClass]) -> Figure:
    assert figures.area and figures.model_course
    metric = figures.model_course.scale_source is not None
    patches = [patch for patch in figures.area.patches if patch.class_id in foreground_ids(classes)]
    areas = np.array([patch.outline.area for patch in patches]) * (1e4 if metric else 1)
    cut = np.array([patch.cut for patch in patches])
    figure, axes = new_axes(4.5, 3.1)
    bins = 2.0 ** np.arange(np.floor(np.log2(areas.min())), np.log2(areas.max()) + 1.01)
    axes.hist(
        [areas[~cut], areas[cut]],
        bins.tolist(),
        stacked=True,
        color=[CORAL_RED, "#f0bcb0"],
        ec="white",
        label=["Whole", "Cut by the edge"],
    )
    axes.set(xscale="log", xlabel=f"Patch area ({'cm²' if metric else 'relative units'})", ylabel="Patches")
    axes.locator_params(axis="y", integer=True)
    figure.legend(loc="outside upper left", ncols=2, frameon=False, fontsize=9)
    return figure


def rugosity_curve(figures: Measurements) -> Figure:
    figure, axes = new_axes(4.5, 3.1)
    axes.stairs(figures.transect["rugosity"], _edges(figures), baseline=None, color=INK, lw=1.4)
    axes.set(xlabel=_along_label(figures), ylabel="Rugosity (flat is 1)", ylim=(1, None))
    return figure


def patch_map(
    figures: Measurements,
    classes: Sequence[MaskClass],
    rgba: Array,
    class_ids: Array,
    extent: tuple[float, float, float, float],
) -> Figure:
    """`extent` is the rasters' left, right, bottom and top in the model's coordinates."""
    course = figures.model_course
    assert course
    aspect = (extent[3] - extent[2]) / (extent[1] - extent[0])
    figure = Figure((9, np.clip(8.2 * aspect + 1, 2.2, 8)), layout="constrained")
    axes = figure.add_subplot()
    palette = np.array([(222, 219, 208), *(class_colour(i) for i in range(1, 256))], np.uint8)
    axes.imshow(np.dstack([palette[class_ids], rgba[..., 3]]), extent=extent, interpolation="antialiased")
    for number, leg in enumerate(course.legs):
        x, y, _ = leg.route.vertices.T
        axes.plot(x, y, color=INK, lw=1, label=None if number else "Camera")
        axes.plot(x[0], y[0], "o", color=INK, ms=5, label=None if number else "Start")
    for mask_class in classes:
        axes.fill([], [], color=css_colour(mask_class.id), label=as_text(mask_class.name))
    unit = "m" if course.scale_source else "relative units"
    names = ("East", "North") if any(leg.located for leg in course.legs) else ("x", "y")
    axes.set(xlabel=f"{names[0]} ({unit})", ylabel=f"{names[1]} ({unit})")
    figure.legend(loc="outside upper center", ncols=6, frameon=False, fontsize=9)
    return figure


def point_spread(table: "pd.DataFrame") -> Figure:
    figure, axes = new_axes(9, 4)
    frames, points = sorted(set(table["frames"])), sorted(set(table["points"]))
    for place, (count, rows) in enumerate(table.groupby("points")):
        x, colour = np.arange(len(frames)) + 0.11 * (place - (len(points) - 1) / 2), colormaps["viridis"](place / 6)
        axes.vlines(x, rows["low_pct"], rows["high_pct"], color=colour, lw=2.5, label=f"{count} points a frame")
        axes.plot(x, rows["mean_pct"], "o", color=colour, mfc="white", ms=4)
    dense = table["dense_pct"].iloc[0]
    axes.axhline(dense, color=CORAL_RED, lw=1.2, ls="--", label=f"Every pixel, {dense:.1f}%")
    axes.set_xticks(range(len(frames)), frames)
    axes.set(xlabel="Frames counted", ylabel="Coral cover (%): mean, and 95% of counts")
    figure.legend(loc="outside upper left", ncols=4, frameon=False, fontsize=9)
    return figure
