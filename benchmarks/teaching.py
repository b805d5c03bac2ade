"""What teaching answers do, with the true labels answering: python teaching.py [sites|surveys|transects|redo...]"""

import shutil
import time

import numpy as np
from clips import as_a_camera_sends, looped
from common import CLIPS, WORK, clip_video, j_and_f, run_parts, show, streamvos, truth
from sites import read_site
from stills import covers_pct, iou, new_recogniser, show_interval, tally
from token_cache import cache_tokens

from streamvos import open as open_results
from streamvos import run
from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.classes import UNLABELLED
from streamvos.core.images import size_of
from streamvos.core.points import FramePoint, LabelledPoint
from streamvos.core.sequences import evenly_spaced
from streamvos.models.model import Model
from streamvos.pipeline.teaching import Teacher, choose_frames, draw_candidates, teach
from streamvos.pipeline.teaching_points import positions_of
from streamvos.segmentation.point_adapter import PointLabels
from streamvos.segmentation.point_choice import PointChooser
from streamvos.segmentation.point_features import PointFeatures
from streamvos.store.reader import MaskStore

COUNTS = (20, 50, 100, 300)
TARGET_COUNT = 100
MAX_COVER_ERRORS = {"moorea": 3, "tayrona": 3, "pulley": 1}
FOLDS = 4
REPEATS = 3
FOLDER = WORK / "teaching"
_CHOICE = SEGMENTATION.point_choice


def encoded_site(model, site):
    """Gives each photo's encoding with its truth."""
    recogniser = new_recogniser(model)
    return [(*recogniser.encode([picture]), labels) for picture, labels in read_site(site)]


def known_points(photos, indices, rng):
    """Draws candidates as the product does, but from the pixels that have a truth."""
    indices = evenly_spaced(indices, _CHOICE.pictures)
    points = []
    for index in indices:
        labels = photos[index][1]
        known = np.flatnonzero(labels != UNLABELLED)
        drawn = rng.choice(known, min(len(known), _CHOICE.candidates // len(indices)), replace=False)
        rows, columns = np.unravel_index(drawn, labels.shape)
        points += [LabelledPoint(index, x, y, int(labels[y, x])) for x, y in zip(columns, rows, strict=True)]
    return points


def by_photo(photos, points):
    """Yields each photo's encoding with its points' labels."""
    for index in sorted({point.frame for point in points}):
        encoded, labels = photos[index]
        own = [point for point in points if point.frame == index]
        answers = np.array([point.label for point in own], np.uint8)
        yield encoded, PointLabels(positions_of(own, size_of(labels)), answers, np.ones(len(own), bool))


def chosen_answers(model, photos, candidates, count):
    """Answers the chooser one point at a time."""
    recogniser = new_recogniser(model)
    features = [recogniser.features_at(encoded, points.positions) for encoded, points in by_photo(photos, candidates)]
    chooser = PointChooser(PointFeatures.concatenate(features))
    is_coral = {}
    for _ in range(count):
        (row,) = chooser.choose(is_coral, 1)
        is_coral[row] = candidates[row].label == 1
    return [candidates[row] for row in is_coral]


def tallies_after(model, photos, answers, indices):
    """Teaches a new recogniser, and scores it on these photos, without the pixels that were answered."""
    recogniser = new_recogniser(model)
    for encoded, points in by_photo(photos, answers):
        recogniser.add_points(encoded, points)
    tallies = []
    for index in indices:
        encoded, labels = photos[index]
        labels = labels.copy()
        for answer in answers:
            if answer.frame == index:
                labels[answer.y, answer.x] = UNLABELLED
        tallies.append(tally(recogniser, encoded, labels))
    return tallies


def cross_validate(model, photos, counts, rng):
    """Scores each fold of the photos after answers on the others. Gives all the tallies, by choice and count."""
    tallies = {}
    for fold in np.array_split(rng.permutation(len(photos)), FOLDS):
        candidates = known_points(photos, sorted(set(range(len(photos))) - set(fold)), rng)
        orders = {
            "random": [candidates[row] for row in rng.permutation(len(candidates))],
            "chosen": chosen_answers(model, photos, candidates, max(counts)),
        }
        for choice, answers in orders.items():
            for count in counts:
                tallies.setdefault((choice, count), []).extend(tallies_after(model, photos, answers[:count], fold))
    return tallies


def sites():
    """Answers on some photos of a site, scored on the others. Only the target's count is repeated."""
    cache_tokens()
    model = Model.load("coral")
    for site, max_error in MAX_COVER_ERRORS.items():
        photos = encoded_site(model, site)
        trials = [{("no", 0): tallies_after(model, photos, [], range(len(photos)))}]
        for seed in range(REPEATS):
            counts = [TARGET_COUNT] if seed else COUNTS
            trials.append(cross_validate(model, photos, counts, np.random.default_rng(seed)))
        for choice, count in (*trials[0], *trials[1]):
            repeats = [trial[choice, count] for trial in trials if (choice, count) in trial]
            has_target = (choice, count) == ("chosen", TARGET_COUNT)
            errors = [np.subtract(*covers_pct(tallies)).mean() for tallies in repeats]
            title = f"{site}, {count} {choice} answers"
            show(
                f"{title}: cover error {np.round(errors, 1)}",
                np.abs(errors).mean(),
                "<=" if has_target else None,
                max_error,
            )
            has_iou_target = has_target and site != "pulley"
            show(f"{title}: IoU", np.mean([iou(each) for each in repeats]), ">=" if has_iou_target else None, 0.72)


def surveys():
    """Chosen answers on a whole site, as an audit asks: its interval, and the IoU on the pixels that were not asked."""
    cache_tokens()
    model = Model.load("coral")
    for site in MAX_COVER_ERRORS:
        photos = encoded_site(model, site)
        everything = range(len(photos))
        candidates = known_points(photos, everything, np.random.default_rng(0))
        answers = chosen_answers(model, photos, candidates, max(COUNTS))
        for count in COUNTS:
            tallies = tallies_after(model, photos, answers[:count], everything)
            show(f"All of {site}, {count} chosen answers: IoU", iou(tallies))
            show_interval(f"All of {site}, {count}", tallies)


def answered(clip, point):
    """Looks a point up in a transect's true mask."""
    return LabelledPoint(point.frame, point.x, point.y, int(truth(clip, point.frame)[point.y, point.x]))


def ask(store, count, answer):
    """Answers a teacher's points one at a time. Also gives the most seconds that one took to choose."""
    teacher = Teacher(store)
    answers = []
    slowest_s = 0
    for _ in range(count):
        start = time.perf_counter()
        (point,) = teacher.next_points(answers)
        slowest_s = max(slowest_s, time.perf_counter() - start)
        answers.append(answer(point))
    return answers, slowest_s


def score_transect(title, clip, out, answers):
    """Gives J&F on every tenth frame with no answer, the cover's error, its interval's width and whether it holds."""
    store = MaskStore.open(out / "masks.zarr")
    summary = open_results(out).summary
    frames = sorted(set(store.frames[5:-1:10].tolist()) - {answer.frame for answer in answers})
    true_shares = [truth(clip, frame).mean() for frame in store.frames]
    true_pct = 100 * np.average(true_shares, weights=store.odometry.frame_weights)
    reading_pct = summary["cover_by_travel_pct"]
    low, high = summary["cover_ci95_pct"]
    score = j_and_f(clip, store.mask, frames)
    show(f"{clip}, {title}: {reading_pct:.1f} in {low:.1f} to {high:.1f} for {true_pct:.1f}; J&F", score)
    return score, abs(reading_pct - true_pct), high - low, low <= true_pct <= high


def transects():
    """Runs each transect with no mask, and redoes it from the answers."""
    scores = {}
    for clip in CLIPS:
        out = FOLDER / clip
        shutil.rmtree(out, ignore_errors=True)
        run(clip_video(clip), out=out, no_3d=True)
        store = MaskStore.open(out / "masks.zarr")
        candidates = draw_candidates(store, choose_frames(store))
        rows = np.random.default_rng(0).permutation(len(candidates))[: max(COUNTS)]
        chosen, _ = ask(store, max(COUNTS), lambda point, clip=clip: answered(clip, point))
        orders = {"random": [answered(clip, candidates[row]) for row in rows], "chosen": chosen}
        trials = {f"{count} {choice}": answers[:count] for choice, answers in orders.items() for count in COUNTS}
        for title, answers in ({"no": []} | trials).items():
            teach(out, answers)
            scores.setdefault(title, []).append(score_transect(title, clip, out, answers))
    for title, rows in scores.items():
        score, error, width, holds = np.mean(rows, 0)
        show(f"Transects, {title} answers: J&F", score, ">=" if title == f"{TARGET_COUNT} chosen" else None, 74)
        show(f"Transects, {title} answers: cover error, points", error)
        show(f"Transects, {title} answers: intervals {width:.0f} wide that hold", holds, ">=", 1)


def redo():
    """Times a first run of one minute, which is clear-a there and back, and then its redo from 100 answers."""
    video = looped(as_a_camera_sends("clear-a", there_and_back=True), 60)
    clip_frames = 250

    def answer(point):
        position = point.frame % (2 * clip_frames)
        original = FramePoint(min(position, 2 * clip_frames - 1 - position), point.x, point.y)
        return LabelledPoint(point.frame, point.x, point.y, answered("clear-a", original).label)

    for title, options in (("With 3D", []), ("With --no-3d", ["--no-3d"])):
        out = FOLDER / "minute"
        shutil.rmtree(out, ignore_errors=True)
        first_s, _ = streamvos("run", video, "--out", out, *options)
        answers, slowest_s = ask(MaskStore.open(out / "masks.zarr"), TARGET_COUNT, answer)
        start = time.perf_counter()
        teach(out, answers)
        redo_s = time.perf_counter() - start
        show(f"{title}: a redo of {redo_s:.0f} s over a first run of {first_s:.0f} s", redo_s / first_s, "<=", 0.25)
        show(f"{title}: choosing the next point, slowest, s", slowest_s, "<=", 0.2)


if __name__ == "__main__":
    run_parts(redo, transects, sites, surveys)
