"""Tuned values of reading navigation logs, and of putting them on the video's clock."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NavigationLogTuning:
    min_sounder_confidence_pct: float = 80
    """An echo sounder's less confident altitudes are dropped. More rejects false echoes, and leaves more gaps."""
    max_elapsed_start_s: float = 600
    """h:mm:ss times that start below this are elapsed time. More misreads logs that start later after midnight."""
    map_coordinates_from_m: float = 1e4
    """Positions further than this from zero are map coordinates. Less takes a long local track for them."""
    min_map_coordinates_share: float = 0.2
    """With more than this share of those, (0, 0) means no fix. Less lets a few wild fixes decide it."""
    unit_check_fixes: int = 10
    """Telling QGroundControl's metres from its feet takes more fixes than this. Fewer asks less, on less evidence."""
    unit_check_spread_m: float = 0.5
    """It also takes fixes with a larger standard deviation than this. Less lets their noise decide."""
    unit_check_tolerance: float = 0.25
    """And a local track whose spread is within this share of the fixes'. More asks for the unit less often."""
    duration_tolerance_s: float = 2
    """A log this close in length to an undated video starts with it. More asks less, and risks a larger offset."""
    duration_tolerance_share: float = 0.02
    """The same, as a share of the video's length. The larger of the two applies."""
    margin_s: float = 60
    """How much log is kept on each side of the video. More bridges gaps at its ends, and admits unrelated fixes."""
    max_coordinate_m: float = 2000
    """A track that reaches further from zero gets a local origin. More keeps the log's numbers, at less precision."""
    min_submerged_depth_m: float = 1.0
    """A vehicle that stays shallower is a boat. More allows for a boat's drifting barometer, and misses snorkels."""
    max_speed_m_s: float = 5.0
    """A local position that moves faster has had its origin reset. Less finds smaller resets, and cuts real runs."""
    min_reset_m: float = 1.0
    """It must also jump this far. Less takes messages that arrive in a bunch for resets."""
    max_frozen_spread_m: float = 0.02
    """Fixes with a smaller standard deviation are frozen. More takes a short move for none."""
    max_boat_spread_share: float = 0.5
    """Fixes whose spread falls to this share without an acoustic track already include it. More decides so sooner."""


@dataclass(frozen=True)
class ClockTuning:
    max_clock_error_s: float = 130
    """How far from the stated time the offset is looked for. More finds worse clocks, and more false matches."""
    zone_step_s: float = 1800
    """Time zones differ by multiples of this. Less also tries the rare quarter hours, and is slower."""
    max_zone_shift_s: float = 14 * 3600
    """The furthest that local time is from UTC."""
    baselines_s: tuple[float, ...] = (1, 4, 16, 64)
    """Speeds are measured over each of these. Short ones time a good log finely; long ones see through jitter."""
    min_baselines: float = 6
    """A baseline is tried if the video is this many times as long. Less searches shorter clips, on less evidence."""
    steps_per_baseline: int = 10
    """Offsets tried within one baseline. More is finer, and slower."""
    course_baselines: int = 10
    """Speed is measured along the mean direction over this long. More sees longer backing up, and cuts corners."""
    max_speeds: int = 200
    """Speeds that are compared at each offset. More averages out more noise, and is slower."""
    max_unmeasured_share: float = 0.25
    """A speed counts if the motion was lost for less of its baseline. More uses murkier footage, and guesses."""
    max_independent_speeds: float = 40
    """Odometry's errors are slow, so no more speeds than this count as independent. More trusts weaker matches."""
    speeds_per_block: int = 25
    """Each block of speeds has its own scale, as the altitude changes. Less follows rougher ground, and sees less."""
    min_block_baselines: float = 20
    """A block also spans at least this. It trades the same."""
    min_logged_share: float = 0.5
    """Share of those speeds that the log must have at an offset. Less matches shorter logs, and falsely."""
    jump_ratio: float = 1.5
    """Logged speeds are capped at this times their 90th percentile. Less withstands more jumps, and flattens bursts."""
    min_speed_error_share: float = 0.03
    """Floor on odometry's error, as a share of the speed. Less lets slighter changes of speed decide."""
    min_evidence: float = 14
    """Twice the log likelihood ratio over a steady speed that a match needs. Less asks less often, and errs more."""
    rival_evidence: float = 7
    """An offset whose evidence is within this of the best fits as well. Less asks less often, and errs more."""
    max_rival_baselines: float = 1.5
    """Such offsets must lie this near the best one. More accepts a vaguer offset."""
    max_rival_s: float = 5
    """Or this near, if that is more. It trades the same."""
    confirming_s: float = 0.3
    """A match this near the stated time confirms it. More keeps the stated time through larger errors."""
    vague_match_s: float = 1
    """So does a match less certain than this, if it allows the stated time. Less keeps that time more often."""
    same_start_s: float = 0.5
    """A log that starts this near the video's first frame was cut to it. More asks less, and risks a larger offset."""
    min_covered_share: float = 0.9
    """A log that spans less of the video than this may be shifted. More asks for the offset more often."""


NAVIGATION_LOGS = NavigationLogTuning()
CLOCK = ClockTuning()
