"""The audit, with the true labels answering: python audit.py [transects|sites|campaign|area|pace|point_counts...]"""

import shutil
import time
from functools import cache
from itertools import product

import numpy as np
from browser import chromium_page
from common import CLIPS, DATA, REAL, WORK, clip_video, run_parts, show, true_mask_path, truth
from helpers import command, page_url
from scipy.special import expit, logit
from sites import read_site
from token_cache import cache_tokens

import streamvos
from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.classes import CORAL, UNLABELLED
from streamvos.core.images import resize_labels
from streamvos.core.points import FramePoint, LabelledPoint
from streamvos.ecology.audit import AuditPoint
from streamvos.ecology.audit_campaign import estimate_covers, group_means, weighted_sum
from streamvos.ecology.audit_estimate import UNCLUSTERED, Tally, estimate_cover, plain_count
from streamvos.ecology.audit_population import ZONES, Population, draw_by_zone
from streamvos.ecology.audit_tally import tally_answers
from streamvos.ecology.point_counts import answer_shares, random_points, simulate_counts
from streamvos.pipeline.teaching import Teacher, teach
from streamvos.store.reader import MaskStore

FOLDER = WORK / "audit"
ANSWERS_IN_ALL = 300
TEACHING = ECOLOGY.audit.teaching_points
RANDOM = ANSWERS_IN_ALL - TEACHING
AUDITS = 1000
AUDITS_PER_DRAW = 250
"""So many audits share one draw's candidates, since reading the masks is what takes the time."""
CAMPAIGNS = 200
DRAWS = 4000
POINT_COUNT_REPEATS = 4000
PLAIN_POINTS = {"moorea": 600, "tayrona": 600, "pulley": None}


def results_of(name, source, mask=None, **options):
    """Runs a survey, unless that was done before, and opens its masks."""
    out = FOLDER / name
    if not (out / "summary.json").exists():
        streamvos.run(source, mask, out, **options)
    return MaskStore.open(out / "masks.zarr")


def taught(store, label_at, candidates=None):
    """Answers a teaching round as the page asks it, unless that was done before, and opens the masks that it gives."""
    if len(store.attributes.answers) != TEACHING:
        teacher = Teacher(store, candidates=candidates)
        answers = []
        for _ in range(TEACHING):
            (point,) = teacher.next_points(answers)
            answers.append(LabelledPoint(point.frame, point.x, point.y, label_at(point)))
        teach(store.path.parent, answers)
    return MaskStore.open(store.path)


def random_rounds(population, label_at, rng):
    """Yields the tallies of many random rounds, drawn and weighed by the product."""
    for _ in range(AUDITS // AUDITS_PER_DRAW):
        round_ = population.draw(AUDITS_PER_DRAW * RANDOM, rng)
        for point in round_.points:
            point.label = label_at(point)
        tally = tally_answers([round_], population)
        audits = np.arange(len(tally.answers)) // RANDOM
        yield from (tally.only(audits == audit) for audit in range(AUDITS_PER_DRAW))


def tally_of_draw(strata, answers, count, rng):
    """Draws a random round from a survey that is only these points."""
    shares = np.zeros((3, ZONES))
    np.add.at(shares, tuple(strata.T), 1 / len(strata))
    chosen, weights = draw_by_zone(strata[:, 1], count, rng)
    return Tally(CORAL, shares, strata[chosen], answers[chosen], weights, weights > 0, np.full(count, UNCLUSTERED))


def show_intervals(title, posteriors, true_pct):
    """Shows the estimates' mean error and how often their intervals hold the truth. Gives the mean width."""
    low_pct, high_pct = np.array([posterior.ci95_pct for posterior in posteriors]).T
    show(f"{title}: mean error, points", np.mean([posterior.best_pct for posterior in posteriors] - np.array(true_pct)))
    show(f"{title}: intervals that hold the truth", np.mean((low_pct <= true_pct) & (true_pct <= high_pct)), ">=", 0.93)
    show(f"{title}: mean width, points", np.mean(high_pct - low_pct))
    return np.mean(high_pct - low_pct)


def plain_points(true_pct, width_pct):
    """Computes how many plain random points give an interval this narrow, by the binomial formula."""
    return true_pct * (100 - true_pct) * (2 * 1.96 / width_pct) ** 2


def show_audits(title, tallies, true_pct):
    """Estimates each audit, and gives the plain points that their mean width is worth."""
    width_pct = show_intervals(title, [estimate_cover(tally, DRAWS) for tally in tallies], true_pct)
    return plain_points(true_pct, width_pct)


def clip_labeller(clip):
    """Gives a function that looks a point up in the true masks."""
    mask_of = cache(lambda frame: truth(clip, frame))
    return lambda point: int(mask_of(point.frame)[point.y, point.x])


def transects():
    """Each transect, with its first frame's mask and without."""
    cache_tokens()
    rng = np.random.default_rng(0)
    for start in ("mask", "no mask"):
        worth = []
        for clip in CLIPS:
            label_at = clip_labeller(clip)
            mask = true_mask_path(clip, 0) if start == "mask" else None
            store = taught(results_of(f"{clip}, {start}", clip_video(clip), mask, no_3d=True), label_at)
            true_shares = [truth(clip, frame).mean() for frame in store.frames]
            true_pct = 100 * np.average(true_shares, weights=store.odometry.frame_weights)
            worth.append(show_audits(f"{clip}, {start}", random_rounds(Population(store), label_at, rng), true_pct))
            show(f"{clip}, {start}: as narrow as so many plain points", worth[-1])
        show(f"Transects, {start}: as narrow as so many plain points", np.mean(worth), ">=", 900)


def site_truth(site, store):
    """Gives a site's true labels by point, at the masks' size. Of a true mask, it takes 4000 random pixels."""
    labels = {}
    rng = np.random.default_rng(0)
    for frame, (_, known) in enumerate(read_site(site)):
        if (known == UNLABELLED).any():
            rows, columns = np.nonzero(known != UNLABELLED)
            pixels = np.c_[columns, rows] * store.size // known.shape[::-1]
            values = known[rows, columns]
        else:
            pixels = random_points(store.size, 4000, rng)
            values = resize_labels(known, store.size)[pixels[:, 1], pixels[:, 0]]
        labels |= {FramePoint(frame, x, y): int(value) for (x, y), value in zip(pixels.tolist(), values, strict=True)}
    return labels


def sites():
    """Each site as a photo survey. Its seabed is the points that have a truth, less those that teach."""
    cache_tokens()
    rng = np.random.default_rng(0)
    for site, target in PLAIN_POINTS.items():
        store = results_of(site, DATA / "sites" / site / "images", no_3d=True)
        labels = site_truth(site, store)
        candidates = list(labels)[:: 1 + len(labels) // 4001]
        store = taught(store, labels.get, candidates)
        for answer in store.attributes.answers:
            del labels[FramePoint(answer.frame, answer.x, answer.y)]
        strata = Population(store).strata_of([AuditPoint(frame=p.frame, x=p.x, y=p.y) for p in labels])
        answers = np.array(list(labels.values()))
        # The truth has no label for a quadrat's frame, so the person is taken to agree where the model finds no seabed
        # and the truth no coral.
        answers[(strata[:, 0] == 2) & (answers == 0)] = 2
        true_pct = 100 * np.mean(answers[answers < 2])
        worth = show_audits(site, (tally_of_draw(strata, answers, RANDOM, rng) for _ in range(AUDITS)), true_pct)
        show(f"{site}: as narrow as so many plain points", worth, ">=" if target else None, target)


def simulated_transect(reading, shift_logit, count, rng):
    """Makes a transect whose masks err as the real ones do, but for a shift. Gives a tally and the true cover."""
    coral_rates = expit(logit([[0.04, 0.12, 0.3], [0.98, 0.9, 0.7]]) + shift_logit)
    labels = (rng.random(5000) < reading).astype(int)
    zones = rng.choice(ZONES, len(labels), p=(0.55, 0.28, 0.17))
    answers = (rng.random(len(labels)) < coral_rates[labels, zones]).astype(int)
    return tally_of_draw(np.c_[labels, zones], answers, count, rng), 100 * answers.mean()


def campaign():
    """Three sites on two dates, with three transects each. Shifts of the model's logit are shared in several ways."""
    site_names, dates = "abc", (0, 1)
    groups = [group for group in product(site_names, dates) for _ in range(3)]
    cases = {
        "one shared error": lambda rng: np.full(len(groups), rng.normal(0, 1)),
        "errors by site, date and transect": lambda rng: (
            rng.normal(0, 0.5, 3).repeat(6) + np.tile(rng.normal(0, 0.5, 2).repeat(3), 3) + rng.normal(0, 0.3, 18)
        ),
        "one murky dive": lambda rng: np.where(np.arange(len(groups)) // 3 == 1, 1.5, 0),
    }
    for title, draw_shifts in cases.items():
        rng = np.random.default_rng(0)
        means, true_means = [], []
        for _ in range(CAMPAIGNS):
            readings = expit(rng.normal(-0.8, 0.7, 3).repeat(6) + rng.normal(0, 0.3, len(groups)))
            count = ANSWERS_IN_ALL // len(groups)
            pairs = zip(readings, draw_shifts(rng), strict=True)
            tallies, true_pct = zip(*(simulated_transect(*pair, count, rng) for pair in pairs), strict=True)
            means += group_means(estimate_covers(tallies, groups, DRAWS), groups).values()
            true_means += np.reshape(true_pct, (-1, 3)).mean(1).tolist()
        show_intervals(f"Sites, {title}", means, np.array(true_means))
        changes = [weighted_sum(pair, (-1, 1)) for pair in zip(means[::2], means[1::2], strict=True)]
        show_intervals(f"Changes, {title}", changes, np.diff(np.reshape(true_means, (-1, 2)))[:, 0])
    show_intervals("The murky dive itself", means[1::6], np.array(true_means[1::6]))


def area():
    """By area: answers that agree with the masks should give the 3D model's reading, wherever they were drawn."""
    store = results_of("real", REAL)
    reading_pct = streamvos.open(store.path.parent).summary["cover_by_area_pct"]
    show("The real clip: reading by area", reading_pct)
    show("The real clip: reading by travel", streamvos.open(store.path.parent).summary["cover_by_travel_pct"])
    by_area = Population.on_basis(store, "area")
    labels_of = cache(store.labels)
    for title, drawn_on in (("by area", by_area), ("over the frames", Population(store))):
        round_ = drawn_on.draw(3000, np.random.default_rng(0))
        for point in round_.points:
            point.label = int(labels_of(point.frame)[point.y, point.x])
        tally = tally_answers([round_], by_area)
        show(f"Points drawn {title}: audited cover by area", estimate_cover(tally).best_pct)
        show(f"Points drawn {title}: the same without the model", plain_count(tally)[0])


def pace():
    """Times each next point of both rounds on the real clip, in Chromium, when it is answered after half a second."""
    out = FOLDER / "pace"
    shutil.rmtree(out, ignore_errors=True)
    shutil.copytree(results_of("real", REAL).path.parent, out)
    with command("audit", out, "--port", 0) as process, chromium_page() as page:
        page.set_default_timeout(600_000)
        page.goto(page_url(process))
        for title, total in (("Teaching", TEACHING), ("Random", ECOLOGY.audit.random_points)):
            seconds = []
            for number in range(1, TEACHING + 1):
                start = time.perf_counter()
                page.wait_for_function(
                    "text => document.querySelector('#count').innerText == text", arg=f"{number} of {total}"
                )
                seconds.append(time.perf_counter() - start)
                time.sleep(0.5)
                page.keyboard.press("12"[number % 2])
            show(f"{title} round: the next point, median, s", np.median(seconds[1:]))
            show(f"{title} round: the next point, slowest, s", max(seconds[1:]), "<=", 0.2)
            if title == "Teaching":
                page.click("#go-on")


def point_counts(frame=100):
    """Compares the spread of point counts on one frame, thrown and simulated, with the binomial formula."""
    store = results_of("clear-b, mask", clip_video("clear-b"), true_mask_path("clear-b", 0), no_3d=True)
    rng = np.random.default_rng(0)
    mask = store.mask(frame)
    shares = answer_shares(store.series, store.attributes.classes)[[frame]]
    cover = mask.mean()
    for count in (10, 50, 300):
        binomial_sd = 100 * np.sqrt(cover * (1 - cover) / count)
        show(f"{count} points on one frame: SD by the binomial formula", binomial_sd)
        thrown_pct = []
        for _ in range(POINT_COUNT_REPEATS):
            x, y = random_points(store.size, count, rng).T
            thrown_pct.append(100 * mask[y, x].mean())
        show("  by throwing points at the mask", np.std(thrown_pct))
        simulated_sd = simulate_counts(shares, np.ones(1), 1, count, POINT_COUNT_REPEATS, rng).std()
        show("  from `points`, relative difference from the formula", abs(simulated_sd / binomial_sd - 1), "<=", 0.05)


if __name__ == "__main__":
    run_parts(transects, sites, campaign, area, pace, point_counts)
