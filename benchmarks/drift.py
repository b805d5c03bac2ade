"""Plays clear-a forward and back for 10 minutes, from its frame-0 mask, and scores the first and last passes."""

import itertools

import numpy as np
from common import TRANSECTS, show, truth

from streamvos import Propagator
from streamvos.evaluation.j_and_f import score_mask
from streamvos.video.recording import Recording

CLIP = "clear-a"
FRAMES = 10 * 60 * 25


def main():
    pictures = [frame.picture for frame in Recording([TRANSECTS / f"{CLIP}.mp4"]).frames()]
    there_and_back = [*range(len(pictures)), *range(len(pictures) - 2, 0, -1)]
    passes = -(-FRAMES // len(there_and_back))
    order = [*there_and_back * passes, *range(len(pictures))]
    propagator, scores = Propagator(), {0: [], passes: []}
    steps = (propagator.push(pictures[f], None if i else truth(CLIP, 0)).final for i, f in enumerate(order))
    for final in itertools.chain.from_iterable(itertools.chain(steps, (propagator.finish() for _ in [0]))):
        turn, place = divmod(final.frame, len(there_and_back))
        if turn in scores and 0 < place < len(pictures) - 1:
            score = score_mask(final.mask > 0, truth(CLIP, place))
            scores[turn].append((score.j_pct + score.f_pct) / 2)
    first, last = (np.mean(values) for values in scores.values())
    show("J&F on the first forward pass", first)
    show("J&F on the last forward pass", last, ">=", first - 2)


if __name__ == "__main__":
    main()
