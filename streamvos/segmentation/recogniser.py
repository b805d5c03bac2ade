"""Says what is coral in one picture: the model's view, adapted to the user's masks as far as they are informative."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from streamvos.config.settings import SegmentSettings
from streamvos.core.classes import MaskClass
from streamvos.core.devices import autocast
from streamvos.core.images import Picture
from streamvos.core.types import Array, Size
from streamvos.models.decoder import upsample_like
from streamvos.models.encoder import Encoder, Features, detail_size
from streamvos.models.model import Model
from streamvos.segmentation.few_shot import FewShotAdapter, SupportFrame, blur, token_units
from streamvos.segmentation.label_map import LabelMap, pack_classes

MAX_SUPPORT_FRAMES = 16
LOGIT_SCALE = 4.0
"""A score of 1 stands for log odds of about this."""

# The masks' share of the answer where they are fully informative. The model has the rest, and more if it was
# trained on the user's own labels, since it has then seen many frames like these.
_USER_SAY, _USER_SAY_OWN_MODEL = 0.66, 0.4
# How far the model, not one frame's masks, sets a keyframe's amount of coral. More masks lessen it.
_ANCHOR = 0.7
# Masks that show this much of both coral and the rest, in frames, get half of their say.
_HALF_SAY_FRAMES = 0.02
# Likeness to the nearest place in the user's frames, from where their masks say nothing to where they have full say.
_STRANGE, _FAMILIAR = 0.45, 0.65
_TOO_DARK = 14
# A model pulls each picture's cover towards that of its training frames. This much of the picture's own odds of coral
# is added to each place's, less a constant. More takes out the pull on poor and rich reefs alike, but adds noise.
_OWN_ODDS, _ODDS_SHIFT = 0.3, -0.045
# A picture is a deck, a face or a shore if it is this unlike all that the model and the masks have shown, and the
# model finds less seabed than this in it. Footage of any reef is far more alike.
_ALIEN_LIKENESS, _ALIEN_SEABED = 0.3, 0.6


@dataclass(frozen=True)
class Recognition:
    scores: Array
    """float32 (height, width, 2): above 0 for coral, and for seabed."""
    classes: Array
    """A `pack_classes`: the class that each place has if it is coral, and if it is not."""
    novelty: float
    class_odds: Array
    """float32 (2, height, width): how likely each of those two is, among its rivals."""


@dataclass(frozen=True)
class EncodedFrame:
    """A picture, encoded, with the model's own answer."""

    features: Features
    logits: Tensor
    """(1, 2, height, width): log odds of coral, and of seabed with or without coral."""
    class_logits: Tensor | None
    """Of each of the model's class ids from 0, if it has several classes."""
    dark: Array
    mirrored: "EncodedFrame | None" = None


def _sharpened(scores: Tensor, limit: float) -> Tensor:
    """Features smear each place over its neighbours, which closes gaps and erases small colonies. This undoes some.

    Scores take part only up to `limit`, or the certainty of open water would raise a halo of coral round itself.
    """
    doubtful = scores.clamp(-limit, limit)
    return scores + 0.9 * (doubtful - blur(doubtful, 5.0))


def _unshrunk(logits: Tensor) -> Tensor:
    coral, seabed = logits.split(1, 1)
    cover = (coral.sigmoid() * (seabed > 0)).sum() / ((seabed > 0).sum() + 1)
    return coral + _OWN_ODDS * cover.clamp(0.02, 0.9).logit() + _ODDS_SHIFT


class Recogniser:
    def __init__(
        self, model: Model, encoder: Encoder, settings: SegmentSettings, classes: Sequence[MaskClass] | None = None
    ) -> None:
        """`classes` are those of the masks that will be taught."""
        self.model, self._encoder, self._settings = model, encoder, settings
        self.scheme = LabelMap.of(model.card, classes)
        self._seabed_model = None if model.card.knows_seabed else Model.load("coral")
        for each in filter(None, (model, self._seabed_model)):
            each.network.to(encoder.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._prototypes = None if model.prototypes is None else model.prototypes.to(encoder.device)
        self._lessons: list[SupportFrame] = []
        self._adaptation: FewShotAdapter | None = None

    def _look(self, pictures: Sequence[Array]) -> list[EncodedFrame]:
        rgb = torch.as_tensor(np.stack(pictures), device=self._encoder.device)
        features = self._encoder.encode(rgb, self._settings.meaning_pixels)
        with autocast(rgb.device):
            logits, classes = self.model.forward(features, rgb)
            if self._seabed_model:  # what this model is sure is coral is seabed, unless it is plainly water
                seabed = self._seabed_model.forward(features, rgb)[0][:, 1] + logits[:, 0].clamp(0, 3)
                logits[:, 1] = logits[:, 1].minimum(seabed)
        darks = (cv2.blur(np.maximum.reduce(cv2.split(p[2::4, 2::4].copy())), (7, 7)) < _TOO_DARK for p in pictures)
        return [
            EncodedFrame(features[i], logits[i : i + 1], None if classes is None else classes[i : i + 1], dark)
            for i, dark in enumerate(darks)
        ]

    def encode(self, pictures: Sequence[Picture]) -> list[EncodedFrame]:
        looks = []
        for size, alike in groupby(pictures, lambda picture: detail_size(picture.size, self._settings.detail_pixels)):
            batch = [picture.rgb(size) for picture in alike]
            plain = self._look(batch)
            if self._settings.mirror:
                mirrored = self._look([rgb[:, ::-1] for rgb in batch])
                plain = [replace(look, mirrored=other) for look, other in zip(plain, mirrored, strict=True)]
            looks += plain
        return looks

    def add_support(self, look: EncodedFrame, labels: Array) -> None:
        lesson = SupportFrame.of(look.features, look.logits, labels, self.scheme.coral_in(labels))
        if len(lesson.rows) < 2:
            return
        if len(self._lessons) >= MAX_SUPPORT_FRAMES * (1 + self._settings.mirror):
            del self._lessons[len(self._lessons) // 2]  # the first masks define the classes; the newest are nearest
        self._lessons.append(lesson)
        self._adaptation = None
        if look.mirrored:
            self.add_support(look.mirrored, np.ascontiguousarray(labels[:, ::-1]))

    def _likeness(self, look: EncodedFrame, others: Tensor) -> Tensor:
        units, grid = token_units(look.features), look.features.tokens.shape[2:]
        nearest = (units.to(self._encoder.dtype) @ others.to(self._encoder.dtype).T).amax(1)
        return upsample_like(
            F.avg_pool2d(nearest.float().view(1, 1, *grid), 3, 1, 1, count_include_pad=False), look.logits
        )

    def _scores(self, look: EncodedFrame) -> tuple[Tensor, dict[int, Tensor]]:
        """(1, 3, height, width) of coral, seabed and novel; and the votes for each class id that may be given."""
        coral, seabed = (look.logits / LOGIT_SCALE).split(1, 1)
        likeness = torch.ones_like(coral) if self._prototypes is None else self._likeness(look, self._prototypes)
        novel, votes = (likeness < self.model.card.familiar_similarity).float(), self._model_votes(look)
        if self._lessons and self._adaptation is None:
            self._adaptation = FewShotAdapter(self._lessons, self.scheme)
        if (adaptation := self._adaptation) is None:
            coral = _sharpened(_unshrunk(look.logits) / LOGIT_SCALE, limit=0.45)
        else:
            taught, like_masks = adaptation.scores(look.features), self._likeness(look, adaptation.tokens)
            familiar = ((like_masks - _STRANGE) / (_FAMILIAR - _STRANGE)).clamp(0, 1)
            coral = self._adapted(_sharpened(coral, limit=0.45), taught[:, :1], familiar, seabed > 0, adaptation)
            seabed = seabed + familiar * min(adaptation.seabed_shift, 6) / LOGIT_SCALE
            novel, likeness = novel * (1 - familiar), torch.maximum(likeness, like_masks)
            votes = {i: torch.zeros_like(coral) for i in adaptation.class_ids} | votes
            for i, score in zip(adaptation.scored_ids, taught.split(1, 1)[1:], strict=True):
                votes[i] = votes[i] + (2 * familiar + 0.01) * score
        if likeness.mean() < _ALIEN_LIKENESS and (seabed > 0).float().mean() < _ALIEN_SEABED:
            seabed = torch.full_like(seabed, -1)
        return torch.cat([coral, seabed, novel], 1), votes

    def _adapted(
        self, coral: Tensor, taught: Tensor, familiar: Tensor, seabed: Tensor, adaptation: FewShotAdapter
    ) -> Tensor:
        informative = adaptation.rarer_frames**2 / (adaptation.rarer_frames**2 + _HALF_SAY_FRAMES**2)
        # If the user means something else by their masks, such as sponges, the model's coral is no evidence for it.
        relevance = float(np.clip(adaptation.model_agreement / 0.15, 0, 1)) * informative + 1 - informative
        own_model = self.model.card.kind == "decoder" and not self.model.card.knows_seabed
        say = familiar * informative * (1 - (1 - (_USER_SAY_OWN_MODEL if own_model else _USER_SAY)) * relevance)
        # One frame's masks place outlines well but judge the amount of coral poorly, so that leans on the model.
        level = ((coral - taught) * seabed * familiar).sum() / ((seabed * familiar).sum() + 1)
        taught = taught + _ANCHOR * relevance * level / len(self._lessons) ** 0.5
        return say * _sharpened(taught, limit=1.5) + (1 - say) * (relevance * coral + relevance - 1)

    def _model_votes(self, look: EncodedFrame) -> dict[int, Tensor]:
        votes: dict[int, Tensor] = {}
        if look.class_logits is not None and self.scheme.model_names:
            for side in (True, False):
                if ids := [i for i in range(look.class_logits.shape[1]) if self.scheme.is_foreground[i] == side]:
                    shares = upsample_like(look.class_logits[:, ids].softmax(1), look.logits)
                    votes |= zip(ids, shares.split(1, 1), strict=True)
        return votes

    def _elect(self, votes: dict[int, Tensor], size: Size) -> tuple[Array, Array]:
        winners, odds = [], np.ones((2, *size[::-1]), np.float32)
        for side, default in enumerate((int(self.scheme.is_foreground.argmax()), 0)):
            ids = [i for i in votes if self.scheme.is_foreground[i] != side] or [default]
            winners.append(np.full(size[::-1], ids[0], np.uint8))
            if len(ids) > 1:
                maps = torch.cat([votes[i] for i in ids], 1).contiguous(memory_format=torch.channels_last)
                best = F.interpolate(maps, size[::-1], mode="bilinear")[0].max(0)
                winners[side], odds[side] = np.array(ids, np.uint8)[best.indices.cpu()], best.values.cpu().clamp(0, 1)
        return pack_classes(*winners), odds

    def model_classes(self, look: EncodedFrame, size: Size) -> Array:
        return self._elect(self._model_votes(look), size)[0]

    def recognise(self, look: EncodedFrame, size: Size) -> Recognition:
        maps, votes = self._scores(look)
        if look.mirrored:
            other_maps, other_votes = self._scores(look.mirrored)
            maps = (maps + other_maps.flip(3)) / 2
            votes = {i: (vote + other_votes[i].flip(3)) / 2 for i, vote in votes.items()}
        maps[0, 1].masked_fill_(torch.as_tensor(look.dark, device=maps.device), -1)
        maps = F.interpolate(maps, size[::-1], mode="bilinear")[0]
        on_seabed = maps[1] > 0
        novelty = float((maps[2] * on_seabed).sum() / on_seabed.sum().clamp(min=1))
        classes, odds = self._elect(votes, size)
        return Recognition(
            maps[:2].clamp(-1.5, 1.5).permute(1, 2, 0).contiguous().cpu().numpy(), classes, novelty, odds
        )
