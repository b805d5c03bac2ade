"""The distance travelled that the pilot sees during a dive. No published figure uses it."""

import cmath
import math

_METRES_PER_DEGREE = 111_200
_STALE_AFTER_S = 3.0


class Odometer:
    """Measures path length from noisy positions, as they arrive.

    Jitter would add up to distance. So positions pass an exponential low-pass filter, and the path is a polyline that
    gains a vertex only once they have moved `min_step_m` from the last one.
    """

    def __init__(self, time_constant_s: float, min_step_m: float) -> None:
        self._time_constant_s = time_constant_s
        self._min_step_m = min_step_m
        self._smoothed_m = 0j
        self._last_vertex_m = 0j
        self._length_to_vertex_m = 0.0
        self.last_fix_s: float | None = None

    def add(self, time_s: float, position_m: complex) -> None:
        """Takes the next position, as east + i north."""
        if self.last_fix_s is None:
            self._smoothed_m = position_m
            self._last_vertex_m = position_m
        else:
            elapsed_s = max(0, time_s - self.last_fix_s)
            gain = 1 - math.exp(-elapsed_s / self._time_constant_s)
            self._smoothed_m += (position_m - self._smoothed_m) * gain
        self.last_fix_s = time_s
        if abs(self._smoothed_m - self._last_vertex_m) > self._min_step_m:
            self._length_to_vertex_m = self.distance_m
            self._last_vertex_m = self._smoothed_m

    @property
    def distance_m(self) -> float:
        """The path length since the first position, or since `reset`."""
        return self._length_to_vertex_m + abs(self._smoothed_m - self._last_vertex_m)

    def reset(self) -> None:
        """Counts from zero again, from the current position."""
        self._length_to_vertex_m = 0.0
        self._last_vertex_m = self._smoothed_m


class LiveDistance:
    """Measures distance by the vehicle's local position while that arrives, and otherwise by its noisier global one."""

    def __init__(self) -> None:
        self._local = Odometer(time_constant_s=1.0, min_step_m=1.0)
        self._global = Odometer(time_constant_s=8.0, min_step_m=5.0)
        self._origin_degrees: complex | None = None

    def add_local(self, time_s: float, position_m: complex) -> None:
        """Takes a position as east + i north."""
        if cmath.isfinite(position_m):
            self._local.add(time_s, position_m)

    def add_global(self, time_s: float, degrees: complex) -> None:
        """Takes a position as longitude + i latitude, by an equirectangular projection about the first one."""
        if degrees == 0:  # the receiver has no fix
            return
        if self._origin_degrees is None:
            self._origin_degrees = degrees
        offset_m = (degrees - self._origin_degrees) * _METRES_PER_DEGREE
        east_m = offset_m.real * math.cos(math.radians(degrees.imag))
        self._global.add(time_s, complex(east_m, offset_m.imag))

    def distance_m(self, now_s: float) -> float | None:
        """Returns the distance travelled, or None if no position has arrived lately."""
        for odometer in (self._local, self._global):
            if odometer.last_fix_s is not None and now_s - odometer.last_fix_s < _STALE_AFTER_S:
                return odometer.distance_m
        return None

    def reset(self) -> None:
        """Counts from zero again."""
        self._local.reset()
        self._global.reset()
