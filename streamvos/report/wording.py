"""How the terminal and every page word a cover, and the commands that narrow its interval."""

import math
import os
import shlex
import subprocess
from pathlib import Path

from streamvos.core.limits import MAX_AUDIT_POINTS
from streamvos.ecology.summary import CoverBasis, Interval, Summary
from streamvos.store.provenance import CoverEvidence

EVIDENCE_WORDS = {
    "model": "the model alone",
    "masks": "the model and your masks",
    "points": "the model and your points",
    "audit": "the audit",
}
_POINTS_TO_HALVE_WIDTH = 4
"""Times as many as have been answered."""


def range_text(interval_pct: Interval) -> str:
    """Words an interval in whole points, rounded outwards."""
    low, high = interval_pct
    return f"{math.floor(low)} to {math.ceil(high)}%"


def figure_text(
    cover_pct: float, interval_pct: Interval, evidence: CoverEvidence, basis: CoverBasis | None = None
) -> str:
    """Words a cover that has a figure."""
    low, high = interval_pct
    figure = f"{cover_pct:.1f}% by {basis}" if basis else f"{cover_pct:.1f}%"
    return f"{figure} (95% interval {low:.1f} to {high:.1f}% with model error, from {EVIDENCE_WORDS[evidence]})"


def withheld_text(interval_pct: Interval, evidence: CoverEvidence) -> str:
    """Words a cover whose interval is too wide for a figure."""
    return f"{range_text(interval_pct)}, too wide a range to give one figure (95%, from {EVIDENCE_WORDS[evidence]})"


def headline_text(summary: Summary) -> str:
    """Words a survey's figure alone, or its range if it has none. Empty if it has neither."""
    if summary.cover_pct is not None:
        return f"{summary.cover_pct:.1f}%"
    return range_text(summary.cover_ci95_pct) if summary.cover_ci95_pct else ""


def _seabed_words(summary: Summary) -> str:
    if summary.cover_basis == "area":
        belt = f" in a belt {summary.belt_width_m:g} m wide" if summary.belt_width_m else ""
        return f"the seabed's planar area{belt}"
    if summary.layout == "photos":
        return f"the seabed in {summary.frames} photo{'s' if summary.frames > 1 else ''}"
    return "the seabed in view"


def quotable_sentence(summary: Summary) -> str:
    """Words the result as a sentence for a paper. Empty if there is no figure."""
    if summary.cover_pct is None or summary.cover_ci95_pct is None:
        return ""
    low, high = summary.cover_ci95_pct
    release = f" {summary.provenance.masks.release}" if summary.provenance else ""
    method = f"as segmented by streamvos{release} and not checked against random points"
    if audit := summary.audit:
        points = f"{audit.points - audit.points_outside} points that a person labelled"
        method = (
            f"as segmented by streamvos{release} and corrected with {points}" if audit.confusion else f"from {points}"
        )
    return (
        f"Live coral covered {summary.cover_pct:.1f}% of {_seabed_words(summary)} (95% interval {low:.1f} to "
        f"{high:.1f}%), {method}."
    )


def command_line(*arguments: str | Path) -> str:
    """Quotes a streamvos command for this system's shell. No path in it can pass for an option."""
    words = ["streamvos"]
    for argument in arguments:
        looks_like_option = isinstance(argument, Path) and str(argument).startswith("-")
        words.append(f".{os.sep}{argument}" if looks_like_option else str(argument))
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def more_points_command(folder: Path, answers: int) -> str:
    """Gives the command for a first audit of a folder or, after so many answers, for enough more to halve its width."""
    if not answers:
        return command_line("audit", folder)
    return command_line("audit", folder, "--points", str(min(_POINTS_TO_HALVE_WIDTH * answers, MAX_AUDIT_POINTS)))


def audit_command(folder: Path, summary: Summary) -> str:
    """Gives the one command that narrows a survey's interval: an audit, or more points for the one that it has."""
    return more_points_command(folder, summary.audit.points if summary.audit else 0)
