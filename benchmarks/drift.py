"""Plays clear-a forward and back for 10 minutes, from its frame-0 mask, and scores the first and last passes."""

import math

import numpy as np
from clips import clip_pictures
from common import CLIP_FRAME_RATE, show, truth

from streamvos import Propagator
from streamvos.evaluation.j_and_f import score_mask

CLIP = "clear-a"
FRAMES = 10 * 60 * CLIP_FRAME_RATE


def final_masks(pictures, first_mask):
    """Propagates the first picture's mask through the rest, and yields the final masks in order."""
    with Propagator() as propagator:
        yield from propagator.push(pictures[0], first_mask).final
        for picture in pictures[1:]:
            yield from propagator.push(picture).final
        yield from propagator.finish()


def main():
    forward = clip_pictures(CLIP)
    round_trip = forward + forward[-2:0:-1]
    last_trip = math.ceil(FRAMES / len(round_trip))
    scores_by_trip = {0: [], last_trip: []}
    for final in final_masks(round_trip * last_trip + forward, truth(CLIP, 0)):
        trip, frame = divmod(final.frame, len(round_trip))
        if trip in scores_by_trip and 0 < frame < len(forward) - 1:
            score = score_mask(final.mask > 0, truth(CLIP, frame))
            scores_by_trip[trip].append((score.j_pct + score.f_pct) / 2)
    first_score = np.mean(scores_by_trip[0])
    show("J&F on the first forward pass", first_score)
    show("J&F on the last forward pass", np.mean(scores_by_trip[last_trip]), ">=", first_score - 2)


if __name__ == "__main__":
    main()
