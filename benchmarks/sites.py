"""The built-in model on whole sites that it was not trained on: python sites.py [PRESET]"""

import sys

import numpy as np
import pandas as pd
from common import DATA, show
from PIL import Image
from stills import covers_pct, iou, new_recogniser, show_interval, tally
from token_cache import cache_tokens

from streamvos.core.classes import UNLABELLED
from streamvos.models.model import Model
from streamvos.video.photos import PhotoPicture, list_images

SITES = ("tayrona", "moorea", "pulley", "puget", "posidonia")
EMPTY_MASK_TRIALS = 5


def read_site(site):
    """Yields each photo with its truth: a mask, points, or no coral anywhere."""
    folder = DATA / "sites" / site
    points = pd.read_csv(folder / "points.csv") if (folder / "points.csv").exists() else None
    for path in list_images(folder / "images"):
        picture = PhotoPicture(path)
        truth = np.zeros(picture.size[::-1], np.uint8)
        if (folder / "labels").exists():
            truth[np.array(Image.open(folder / "labels" / f"{path.stem}.png")) > 0] = 1
        elif points is not None:
            own = points[points["Name"] == path.name]
            truth[:] = UNLABELLED
            truth[own["Row"].clip(upper=len(truth) - 1), own["Column"].clip(upper=truth.shape[1] - 1)] = own["Coral"]
        yield picture, truth


def tally_after(model, preset, photos, masks):
    """Scores the photos that have no mask, after learning from the `masks` of the others, by index."""
    recogniser = new_recogniser(model, preset)
    for index, labels in masks.items():
        recogniser.add_support(photos[index][0], labels)
    return [tally(recogniser, *photo) for index, photo in enumerate(photos) if index not in masks]


def one_labelled_photo(model, preset, photos):
    """Labels each photo in turn."""
    trials = [tally_after(model, preset, photos, {index: truth}) for index, (_, truth) in enumerate(photos)]
    show("tayrona, one photo labelled: IoU on the others", np.mean([iou(trial) for trial in trials]), ">=", 0.72)
    errors = [np.subtract(*covers_pct(trial)).mean() for trial in trials]
    show_interval("tayrona, the worst photo labelled", trials[np.abs(errors).argmax()])


def two_empty_masks(model, preset, photos):
    """Labels pairs of photos that have no coral point as having no coral."""
    without_coral = [index for index, (_, truth) in enumerate(photos) if not (truth == 1).any()]
    rng = np.random.default_rng(0)
    found_pct = []
    for _ in range(EMPTY_MASK_TRIALS):
        masks = {index: np.zeros_like(photos[index][1]) for index in rng.choice(without_coral, 2, replace=False)}
        found_pct.append(covers_pct(tally_after(model, preset, photos, masks))[0].mean())
    show("pulley, two empty masks: the most found on the others, %", max(found_pct), "<=", 4)


def main(preset="default"):
    cache_tokens()
    model = Model.load("coral")
    errors = []
    for site in SITES:
        recogniser = new_recogniser(model, preset)
        photos = [(*recogniser.encode([picture]), truth) for picture, truth in read_site(site)]
        tallies = tally_after(model, preset, photos, {})
        found_pct, true_pct = covers_pct(tallies).mean(1)
        errors.append(abs(found_pct - true_pct))
        show(f"{site}: found {found_pct:.1f}% for {true_pct:.1f}%, an error of", errors[-1], "<=", 12)
        show(f"{site}: coral IoU", iou(tallies), ">=" if site in ("tayrona", "moorea") else None, 0.7)
        show(f"{site}: share called seabed", np.mean([each.seabed_share for each in tallies]))
        show_interval(site, tallies)
        if site == "tayrona":
            one_labelled_photo(model, preset, photos)
        if site == "pulley":
            two_empty_masks(model, preset, photos)
    show("Mean cover error, points", np.mean(errors), "<=", 6)


if __name__ == "__main__":
    main(*sys.argv[1:])
