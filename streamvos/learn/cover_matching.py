"""Sets a decoder's thresholds so that each class covers as much of some images as their random points say.

All of each image is read, and nearly none of it was labelled, so the decoder cannot merely recall the answer.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F

from streamvos.config.settings import load_settings
from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.config.tuning.training import TRAINING
from streamvos.core.classes import foreground_ids
from streamvos.core.images import ArrayPicture, size_within
from streamvos.core.progress import Progress
from streamvos.core.sequences import evenly_spaced
from streamvos.core.types import Array
from streamvos.formats.datasets.dataset import ImageGroup
from streamvos.learn.sampling import apportion
from streamvos.models.card import Role
from streamvos.models.decoder import Decoder
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model
from streamvos.segmentation.recogniser import Recogniser

_TUNING = TRAINING.points
_SWEEPS = 10


def match_cover(model: Model, groups: Sequence[ImageGroup], encoder: Encoder, progress: Progress) -> Model:
    """Shifts the coral logit of the model's decoder in place, and returns the model with offsets for its classes."""
    coral_scores, class_logits = _read_seabed(model, groups, encoder, progress)
    if not len(coral_scores):
        return model
    cover = class_cover(groups, len(model.card.classes))
    is_foreground = np.isin(np.arange(len(cover)), foreground_ids(model.card.classes))
    threshold = float(np.quantile(coral_scores, np.clip(1 - cover[is_foreground].sum(), 0, 1)))
    assert isinstance(model.network, Decoder)
    model.network.get_parameter("edges.2.bias")[Role.CORAL] -= threshold * SEGMENTATION.logit_scale
    if len(model.card.classes) == 1:
        return model
    offsets = np.zeros(len(cover))
    for ids, pixels in ((is_foreground, coral_scores > threshold), (~is_foreground, coral_scores <= threshold)):
        offsets[ids] = class_offsets(class_logits[pixels][:, ids], cover[ids])
    return replace(model, card=model.card.model_copy(update={"class_offsets": offsets.round(3).tolist()}))


def class_cover(groups: Sequence[ImageGroup], class_count: int) -> Array:
    """Computes the share of each class id from 0 among the groups' points, by their weights."""
    images = [points for group in groups for points in group.points]
    totals = np.sum([np.bincount(points.class_ids, points.weights, 1 + class_count) for points in images], 0)
    return np.asarray(totals / totals.sum())


def class_offsets(logits: Array, cover: Array) -> Array:
    """Finds what to add to (pixels, classes) logits so that each class wins its share of `cover`.

    By coordinate descent: each class in turn takes the pixels where it is least behind the best of the others.
    """
    offsets = np.zeros(len(cover))
    if len(cover) == 1 or not len(logits) or not cover.any():
        return offsets
    limit = _TUNING.max_class_offset_logit
    for _ in range(_SWEEPS):
        for index, share in enumerate(cover / cover.sum()):
            deficits = np.delete(logits + offsets, index, 1).max(1) - logits[:, index]
            offsets[index] = np.clip(np.quantile(deficits, share), -limit, limit) if share else -limit
    return offsets


@torch.no_grad()
def _read_seabed(
    model: Model, groups: Sequence[ImageGroup], encoder: Encoder, progress: Progress
) -> tuple[Array, Array]:
    """Gives the coral score, and (pixels, class ids) logits, on a grid over the seabed of a sample of the images."""
    recogniser = Recogniser(model, encoder, load_settings().segment)
    quotas = apportion(_TUNING.max_matching_images, groups)
    chosen = [
        evenly_spaced(range(group.count), quota) if quota else [] for group, quota in zip(groups, quotas, strict=True)
    ]
    images = (image for group, indices in zip(groups, chosen, strict=True) for image in group.read(indices))
    coral_scores = []
    class_logits = []
    for done, image in enumerate(images, 1):
        picture = ArrayPicture(image.rgb)
        grid = size_within(picture.size, _TUNING.matching_grid_pixels)
        (encoded,) = recogniser.encode([picture])
        coral, seabed = recogniser.predict(encoded, grid).scores.transpose(2, 0, 1)
        coral_scores.append(coral[seabed > 0])
        if encoded.class_logits is not None:
            logits = F.interpolate(encoded.class_logits.float(), grid[::-1], mode="bilinear")[0].permute(1, 2, 0)
            class_logits.append(logits.cpu().numpy()[seabed > 0])
        progress("Matching the cover", done, sum(map(len, chosen)))
    return np.concatenate(coral_scores), np.concatenate(class_logits or [np.empty(0)])
