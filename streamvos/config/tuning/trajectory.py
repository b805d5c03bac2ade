"""Tuned values of odometry, the fit to navigation, scale and georeferencing."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DeadReckoningTuning:
    overlap_distance_widths: float = 1.5
    """Keyframes nearer than this may overlap. More tries more loop closures, false ones among them."""
    drift_share: float = 0.3
    """Error allowed for, as a share of the distance travelled. More closes longer loops, and vets them less."""


@dataclass(frozen=True)
class TrajectoryTuning:
    dead_reckoning: DeadReckoningTuning = DeadReckoningTuning()


TRAJECTORY = TrajectoryTuning()
