"""The distance travelled that the pilot sees during a dive. No published figure uses it."""

import cmath
import math
from bisect import bisect_right

STALE_AFTER_S = 3.0
_METRES_PER_DEGREE = 111_200
_MAX_SPEED_M_S = 2.5
"""Beyond any survey ROV's."""
_HISTORY_STEP_S = 0.2


class Odometer:
    """Measures path length from noisy positions, as they arrive.

    Jitter would add up to distance. So positions pass an exponential low-pass filter, and the path is a polyline that
    gains a vertex only once they have moved `min_step_m` from the last one. A step that is over `max_jitter_m` longer
    than the vehicle could have gone is a new origin, and no travel.
    """

    def __init__(self, time_constant_s: float, min_step_m: float, max_jitter_m: float) -> None:
        self._time_constant_s = time_constant_s
        self._min_step_m = min_step_m
        self._max_jitter_m = max_jitter_m
        self._last_position_m = 0j
        self._smoothed_m = 0j
        self._last_vertex_m = 0j
        self._length_to_vertex_m = 0.0
        self._history: list[tuple[float, float]] = []
        """Times, with the path length up to each."""
        self.last_fix_s = -math.inf

    def add(self, time_s: float, position_m: complex, new_origin: bool = False) -> None:
        """Takes the next position, as east + i north."""
        elapsed_s = max(0, time_s - self.last_fix_s)
        step_m = position_m - self._last_position_m
        if new_origin or not self._history or abs(step_m) > self._max_jitter_m + _MAX_SPEED_M_S * elapsed_s:
            self._smoothed_m += step_m
            self._last_vertex_m += step_m
        gain = 1 - math.exp(-elapsed_s / self._time_constant_s)
        self._smoothed_m += (position_m - self._smoothed_m) * gain
        self._last_position_m = position_m
        self.last_fix_s = time_s
        if abs(self._smoothed_m - self._last_vertex_m) > self._min_step_m:
            self._length_to_vertex_m = self.distance_m
            self._last_vertex_m = self._smoothed_m
        if not self._history or time_s >= self._history[-1][0] + _HISTORY_STEP_S:
            self._history.append((time_s, self.distance_m))

    @property
    def distance_m(self) -> float:
        """The path length since the first position."""
        return self._length_to_vertex_m + abs(self._smoothed_m - self._last_vertex_m)

    def distance_at_m(self, time_s: float) -> float:
        """Looks up what the path length was at a time."""
        if time_s >= self.last_fix_s:
            return self.distance_m
        count = bisect_right(self._history, (time_s, math.inf))
        return self._history[count - 1][1] if count else 0.0


class LiveDistance:
    """Measures distance by the vehicle's local position while that arrives, and otherwise by its noisier global one."""

    def __init__(self) -> None:
        self._local = Odometer(time_constant_s=1.0, min_step_m=1.0, max_jitter_m=0.75)
        self._global = Odometer(time_constant_s=8.0, min_step_m=5.0, max_jitter_m=10.0)
        self._origin_degrees: complex | None = None
        self._since_boot_s = 0.0

    def add_local(self, time_s: float, position_m: complex, since_boot_s: float = 0.0) -> None:
        """Takes a position as east + i north. An autopilot that has restarted counts from a new origin."""
        if cmath.isfinite(position_m):
            has_restarted = since_boot_s < self._since_boot_s - STALE_AFTER_S
            self._since_boot_s = since_boot_s
            self._local.add(time_s, position_m, new_origin=has_restarted)

    def add_global(self, time_s: float, degrees: complex) -> None:
        """Takes a position as longitude + i latitude, by an equirectangular projection about the first one."""
        if degrees == 0:  # the receiver has no fix
            return
        if self._origin_degrees is None:
            self._origin_degrees = degrees
        offset = degrees - self._origin_degrees
        east_degrees = math.remainder(offset.real, 360) * math.cos(math.radians(degrees.imag))
        self._global.add(time_s, complex(east_degrees, offset.imag) * _METRES_PER_DEGREE)

    def distance_m(self, now_s: float, from_s: float = -math.inf, to_s: float = math.inf) -> float | None:
        """Returns the distance travelled between two times, or None if no position has arrived lately."""
        for odometer in (self._local, self._global):
            if now_s - odometer.last_fix_s < STALE_AFTER_S:
                return max(0.0, odometer.distance_at_m(to_s) - odometer.distance_at_m(from_s))
        return None
