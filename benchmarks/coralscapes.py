"""The built-in model's recipe, cross-validated on Coralscapes. Each fold's model is kept in benchmarks/work."""

import numpy as np
import torch
from common import DATA, WORK, show

from streamvos.config.settings import load_settings
from streamvos.core.classes import UNLABELLED
from streamvos.core.devices import choose_device
from streamvos.core.images import ArrayPicture, resize, size_of, size_with_area
from streamvos.learn.coral import FOLDS, ROLES, fit_model, read_photos, sample_folds
from streamvos.models.card import Role
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model
from streamvos.segmentation.flow_tracker import still_view
from streamvos.segmentation.recogniser import Recogniser
from streamvos.segmentation.score_maps import ScoreMaps
from streamvos.segmentation.temporal_fusion import frame_mask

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
    known = labels != UNLABELLED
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


def mask_of(recogniser, look, photo, given):
    """As the propagator draws a keyframe, but sharing one look at the photo."""
    if given is not None:
        recogniser.add_support(look, given)
    size = size_of(photo.rgb)
    view = still_view(0, resize(photo.rgb, size_with_area(size, load_settings().segment.motion_pixels, 8)))
    found = recogniser.recognise(look, size_of(view.rgb))
    return frame_mask(view, ScoreMaps.recognised(found.scores, found.classes), size, found.novelty).mask


def main():
    encoder, settings = Encoder(choose_device()), load_settings().segment
    photos = read_photos(DATA / "coralscapes")
    alone, right_alone, right_taught = [], [], []
    for fold, path in enumerate(train_folds(photos)):
        model = Model.load(path)
        for photo in photos[fold::FOLDS]:
            look = Recogniser(model, encoder, settings).look([ArrayPicture(photo.rgb)])[0]
            # Real footage with a user's mask: the left half is labelled, and the right third is scored.
            width = photo.labels.shape[1]
            given = np.where(photo.labels == UNLABELLED, UNLABELLED, np.isin(photo.labels, CORAL)).astype(np.uint8)
            given[:, width // 2 :] = UNLABELLED
            mask, taught = (mask_of(Recogniser(model, encoder, settings), look, photo, g) for g in (None, given))
            right = np.s_[:, 2 * width // 3 :]
            alone.append(counts(mask, photo.labels))
            right_alone.append(counts(mask[right], photo.labels[right]))
            right_taught.append(counts(taught[right], photo.labels[right]))
    report("No mask", alone, (0.76, 3.5, 1.5))
    report("Right third, no mask", right_alone)
    report("Right third, left half labelled", right_taught)


if __name__ == "__main__":
    main()
