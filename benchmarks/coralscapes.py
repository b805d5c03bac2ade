"""The built-in model's recipe, cross-validated on Coralscapes. Each fold's model is kept in benchmarks/work."""

import numpy as np
import torch
from common import DATA, WORK, show

from recon.pictures import ArrayPicture
from streamvos.classes import UNKNOWN
from streamvos.learn.coral import FOLDS, ROLES, fit_model, read_photos, sample_folds
from streamvos.segment.decoder import Role
from streamvos.segment.encoder import Encoder, choose_device
from streamvos.segment.propagator import Propagator

CORAL = [index for index, role in enumerate(ROLES.values()) if role is Role.CORAL]


def train_folds(photos):
    paths = [WORK / f"fold-{fold}.safetensors" for fold in range(FOLDS)]
    if not all(path.exists() for path in paths):
        encoder, views = Encoder(choose_device()), WORK / "views.pt"
        if not views.exists():
            torch.save(sample_folds(photos, encoder), views)
        folds = torch.load(views, mmap=True, weights_only=False)
        for fold, path in enumerate(paths):
            if not path.exists():
                fit_model([s for other in range(FOLDS) if other != fold for s in folds[other]], encoder).save(path)
    return paths


def counts(mask, labels):
    """Shared, either, predicted and true coral, and labelled pixels."""
    known = labels != UNKNOWN
    ours, theirs = mask[known] > 0, np.isin(labels[known], CORAL)
    return (ours & theirs).sum(), (ours | theirs).sum(), ours.sum(), theirs.sum(), known.sum()


def report(title, rows, targets=(None, None, None)):
    shared, either, ours, theirs, known = np.array([row for row in rows if row[-1]], float).T
    errors = 100 * (ours - theirs) / known
    figures = {
        "coral IoU": (shared.sum() / either.sum(), ">="),
        "cover error, points": (np.abs(errors).mean(), "<="),
        "signed error under 10% cover, points": (errors[theirs / known < 0.1].mean(), "<="),
    }
    for (name, (value, relation)), target in zip(figures.items(), targets, strict=True):
        show(f"{title}: {name}", value, target and relation, target)


def main():
    photos = read_photos(DATA / "coralscapes")
    alone, right_alone, right_taught = [], [], []
    for fold, path in enumerate(train_folds(photos)):
        for photo in photos[fold::FOLDS]:
            mask = Propagator(path).push(photo.rgb).final[0].mask
            alone.append(counts(mask, photo.labels))
            # Real footage with a user's mask: the left half is labelled, and the right third is scored.
            width = photo.labels.shape[1]
            given = np.where(photo.labels == UNKNOWN, UNKNOWN, np.isin(photo.labels, CORAL)).astype(np.uint8)
            given[:, width // 2 :] = UNKNOWN
            propagator, picture = Propagator(path), ArrayPicture(photo.rgb)
            propagator.teach([(0, picture, given)])
            taught = (propagator.feed(picture, given) + propagator.finish())[0].mask
            right = np.s_[:, 2 * width // 3 :]
            right_alone.append(counts(mask[right], photo.labels[right]))
            right_taught.append(counts(taught[right], photo.labels[right]))
    report("No mask", alone, (0.76, 3.5, 1.5))
    report("Right third, no mask", right_alone)
    report("Right third, left half labelled", right_taught)


if __name__ == "__main__":
    main()
