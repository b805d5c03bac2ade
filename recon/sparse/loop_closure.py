"""Finds keyframes that show the same seabed but were not followed into each other: across breaks, lanes and returns."""

from collections import Counter
from collections.abc import Iterator, Mapping

import cv2
import numpy as np

from streamvos.core.feature_matching import SiftFeatures

_NEIGHBOURS = 6
_MIN_VOTES = 10
_PARTNERS = 3


def likely_pairs(descriptions: Mapping[int, SiftFeatures]) -> Iterator[tuple[int, list[int]]]:
    """For each keyframe, the others that hold many of its descriptors' nearest neighbours, likeliest first."""
    owners = np.repeat(list(descriptions), [len(d.descriptors) for d in descriptions.values()])
    if len(descriptions) < 2 or len(owners) <= _NEIGHBOURS:
        return
    everything = np.concatenate([d.descriptors for d in descriptions.values()], dtype=np.float32)
    cv2.setRNGSeed(0)
    index = cv2.flann.Index(everything, {"algorithm": 1, "trees": 2})
    for key, description in descriptions.items():
        if len(description.descriptors):
            found, squared = index.knnSearch(
                description.descriptors.astype(np.float32), _NEIGHBOURS, params={"checks": 32}
            )
            # The farthest neighbour stands for chance.
            votes = Counter(owners[found[squared < 0.6 * squared[:, -1:]]].tolist())
            yield (
                key,
                [other for other, count in votes.most_common(3 * _PARTNERS) if other != key and count >= _MIN_VOTES],
            )
