"""The seabed that an audit speaks for, cut into strata by what the masks say of it, and random points on it.

A stratum is a label of the masks and a zone: far from coral's outline, near it, or on it. Masks err most at outlines,
so points are drawn more densely there (Neyman allocation), and each keeps the weight that undoes this.

A place is a frame, x and y. Arrays of labels are indices here: class ids, with not seabed after the last class.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.classes import NOT_SEABED, coral_ids
from streamvos.core.digests import files_digest
from streamvos.core.images import resize, resize_labels, size_of, size_within
from streamvos.core.types import Array
from streamvos.ecology.audit import AuditPoint, Round
from streamvos.ecology.audit_ground import GroundSample
from streamvos.ecology.counted_area import CountedArea
from streamvos.ecology.point_counts import random_points, systematic_sample
from streamvos.ecology.summary import CoverBasis
from streamvos.store.reader import MaskStore

_TUNING = ECOLOGY.audit
ZONES = len(_TUNING.zone_densities)
_Place = tuple[int, int, int]


def places_of(points: Sequence[AuditPoint]) -> Array:
    """Gives the (n, 3) frame, x and y of these points."""
    return np.array([point.place for point in points], int).reshape(-1, 3)


def zones_at(labels: Array, coral_class_ids: Sequence[int], pixels: Array) -> Array:
    """Finds the zone of (n, 2) pixels of a mask, by the share of their surroundings that is across coral's outline."""
    is_coral = np.zeros(256, np.uint8)
    is_coral[coral_class_ids] = 255
    size = size_of(labels)
    small = resize(cv2.LUT(labels, is_coral), size_within(size, _TUNING.zone_pixels)).astype(np.float32) / 255
    blurred = cv2.GaussianBlur(small, (0, 0), _TUNING.zone_blur_sides * min(small.shape))
    columns, rows = (pixels * size_of(small) // size).T
    own = labels[pixels[:, 1], pixels[:, 0]]
    across = np.abs(is_coral[own] / 255 - blurred[rows, columns])
    return np.where(own == NOT_SEABED, 0, np.digitize(across, _TUNING.zone_limits))


def draw_by_zone(zones: Array, count: int, rng: Generator) -> tuple[Array, Array]:
    """Draws from candidates in these zones, independently. Returns their indices and their weights."""
    densities = np.array(_TUNING.zone_densities)[zones]
    chosen = rng.choice(len(zones), count, p=densities / densities.sum())
    return chosen, densities.mean() / densities[chosen]


class Population:
    """A survey's seabed on one basis: the planar area of a 3D model if one is given, or else its weighted frames."""

    def __init__(self, store: MaskStore, model_folder: Path | None = None) -> None:
        self.store = store
        self.by_area = model_folder is not None
        self.classes = store.attributes.classes
        self._ground = GroundSample(store, model_folder, self._ignored) if model_folder else None
        self.belt_width_m = self._ground.belt_width_m if self._ground else None
        self._known_strata: dict[_Place, tuple[int, int]] = {}
        self._known_area_weights: dict[_Place, float] = {}

    @classmethod
    def on_basis(cls, store: MaskStore, basis: CoverBasis) -> Self:
        """Gives the seabed of finished results, as a cover on this basis weighs it."""
        return cls(store, store.model_folder if basis == "area" else None)

    @cached_property
    def _ignored(self) -> Array:
        """Marks what `--ignore` hides. A store of an earlier release shows that only as what is never seabed."""
        store = self.store
        if (ignored := store.attributes.ignored) is not None:
            return resize_labels(ignored, store.size)
        if store.attributes.inputs.get("mask to ignore") in (None, files_digest([])):
            return np.zeros(store.size[::-1], bool)
        ever_seabed = np.zeros(store.size[::-1], bool)
        for row in np.unique(systematic_sample(store.odometry.frame_weights, _TUNING.share_frames)):
            ever_seabed |= np.asarray(store.seabed[int(row)])
        return ~ever_seabed

    def not_ignored(self, points: Sequence[AuditPoint]) -> list[AuditPoint]:
        """Selects the points that `--ignore` does not hide."""
        return [point for point in points if not self._ignored[point.y, point.x]]

    def _candidates(self, frame_count: int, rng: Generator) -> Array:
        """Spreads (n, 3) places evenly over the seabed, and over what is ignored."""
        if self._ground:
            return self._ground.places
        rows = systematic_sample(self.store.odometry.frame_weights, frame_count, rng.random())
        frames = self.store.frames[rows].repeat(_TUNING.candidates // frame_count)
        return np.c_[frames, random_points(self.store.size, len(frames), rng)]

    def _read_strata(self, places: Array) -> Array:
        """Reads the (n, 2) label and zone of each place from the masks."""
        strata = np.zeros((len(places), 2), int)
        for frame in np.unique(places[:, 0]):
            on_frame = places[:, 0] == frame
            pixels = places[on_frame, 1:]
            labels = self.store.labels(frame)
            strata[on_frame, 0] = np.minimum(labels[pixels[:, 1], pixels[:, 0]], len(self.classes) + 1)
            strata[on_frame, 1] = zones_at(labels, coral_ids(self.classes), pixels)
        return strata

    def strata_of(self, points: Sequence[AuditPoint]) -> Array:
        """Gives the (n, 2) label and zone of each point."""
        new = [point for point in points if point.place not in self._known_strata]
        for point, (label, zone) in zip(new, self._read_strata(places_of(new)).tolist(), strict=True):
            self._known_strata[point.place] = label, zone
        return np.array([self._known_strata[point.place] for point in points], int).reshape(-1, 2)

    @cached_property
    def _label_shares_by_travel(self) -> Array:
        """Computes each label's exact share of the frames, damaged ones included, without what is ignored."""
        series = self.store.series
        frame_px = series.class_px.sum(1)
        bare_px = series.seabed_px - series.class_px[:, 1:].sum(1)
        label_px = np.c_[bare_px, series.class_px[:, 1:], frame_px - series.seabed_px - self._ignored.sum()]
        amounts = self.store.odometry.frame_weights @ label_px.clip(0)
        return np.asarray(amounts / amounts.sum())

    @cached_property
    def _survey_sample(self) -> tuple[Array, Array]:
        """Gives many more places than are asked, spread evenly, and their strata."""
        places = self._candidates(_TUNING.share_frames, np.random.default_rng(0))
        places = places[~self._ignored[places[:, 2], places[:, 1]]]
        return places, self._read_strata(places)

    def _count_strata(self, strata: Array) -> Array:
        counts = np.full((len(self.classes) + 2, ZONES), 1e-9)
        np.add.at(counts, tuple(strata.T), 1)
        return counts

    def shares(self, within: CountedArea | None = None) -> Array:
        """Measures the (classes + 2, ZONES) share of each stratum in the survey, or in a part of its pictures."""
        places, strata = self._survey_sample
        counts = self._count_strata(strata[within.holds(places)] if within else strata)
        if not self.by_area:  # calibrates the sample to the totals of all the frames
            counts *= (self._label_shares_by_travel / self._count_strata(strata).sum(1))[:, None]
        return np.asarray(counts / counts.sum())

    def draw(self, count: int, rng: Generator) -> Round:
        """Draws a round of independent points, so that it is still a random sample if it stops early.

        It also holds those that fell on what is ignored, beyond `count`, since a later run may not ignore them.
        """
        frame_count = int(np.clip(2 * count, *_TUNING.drawn_frames))
        places = self._candidates(frame_count, rng)
        strata = self._read_strata(places)
        round_ = Round.begin("random", self.store)
        round_.by_area = self.by_area
        round_.belt_width_m = self.belt_width_m
        while missing := count - len(self.not_ignored(round_.points)):
            for index, weight in zip(*draw_by_zone(strata[:, 1], missing, rng), strict=True):
                frame, x, y = places[index].tolist()
                round_.points.append(AuditPoint(frame=frame, x=x, y=y, weight=round(weight, 4)))
                self._known_strata[frame, x, y] = tuple(strata[index])
        return round_

    def is_spanned_by(self, round_: Round) -> bool:
        """Tells whether the round's points could have fallen anywhere on this seabed."""
        if not round_.by_area:
            return True
        return self.by_area and (round_.belt_width_m or np.inf) >= (self.belt_width_m or np.inf)

    def basis_weights(self, round_: Round, points: Sequence[AuditPoint]) -> Array:
        """Computes the importance weights that carry points from the basis of a round that spans it to this one."""
        if not self._ground or (round_.by_area and round_.belt_width_m == self.belt_width_m):
            return np.ones(len(points))
        new = places_of([point for point in points if point.place not in self._known_area_weights])
        for frame in np.unique(new[:, 0]).tolist():
            pixels = new[new[:, 0] == frame, 1:]
            for (x, y), weight in zip(pixels.tolist(), self._ground.area_weights(frame, pixels), strict=True):
                self._known_area_weights[frame, x, y] = weight
        weights = np.array([self._known_area_weights[point.place] for point in points])
        return np.sign(weights) if round_.by_area else weights
