"""Says what is coral in one picture: the model's view, adapted to the user's masks as far as they are informative."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from recon.pictures import Array, Picture, Size
from streamvos.segment.adaptation import Adaptation, Lesson, blur, token_units
from streamvos.segment.decoder import Role, enlarge
from streamvos.segment.encoder import Encoder, Features, detail_size
from streamvos.segment.model import Model
from streamvos.settings import SegmentSettings

MOST_LESSONS = 16
LOGIT_SCALE = 4.0
"""A score of 1 stands for log odds of about this."""

# The masks' share of the answer where they are fully informative. The model has the rest.
_USER_SAY = 0.66
# How far the model, not one frame's masks, sets a keyframe's amount of coral. More masks lessen it.
_ANCHOR = 0.7
# Masks that show this much of both coral and the rest, in frames, get half of their say.
_HALF_SAY_FRAMES = 0.02
# Likeness to the nearest place in the user's frames, from where their masks say nothing to where they have full say.
_STRANGE, _FAMILIAR = 0.45, 0.65
_TOO_DARK = 14


@dataclass(frozen=True)
class Recognition:
    scores: Array
    """float32 (height, width, 2): above 0 for coral, and for seabed."""
    classes: Array
    """uint8 (height, width): the class that each place has if it is coral."""
    novelty: float


@dataclass(frozen=True)
class Look:
    """A picture, encoded, with the model's own answer."""

    features: Features
    logits: Tensor
    """(1, 2, height, width): log odds of coral, and of seabed with or without coral."""
    dark: Array
    mirrored: "Look | None" = None


def _sharpened(scores: Tensor, limit: float) -> Tensor:
    """Features smear each place over its neighbours, which closes gaps and erases small colonies. This undoes some.

    Scores take part only up to `limit`, or the certainty of open water would raise a halo of coral round itself.
    """
    doubtful = scores.clamp(-limit, limit)
    return scores + 0.9 * (doubtful - blur(doubtful, 5.0))


class Recogniser:
    def __init__(self, model: Model, encoder: Encoder, settings: SegmentSettings) -> None:
        self.model, self._encoder, self._settings = model, encoder, settings
        self._decoder = model.decoder.to(encoder.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._prototypes = model.prototypes.to(encoder.device)
        self._lessons: list[Lesson] = []
        self._adaptation: Adaptation | None = None

    def _look(self, rgb: Array, mirror: bool) -> Look:
        features = self._encoder.encode(rgb, self._settings.meaning_pixels)
        with self._encoder.precision():
            roles = self._decoder(features)[0]
        seabed, coral, other = (roles[:, role] for role in (Role.SEABED, Role.CORAL, Role.NOT_SEABED))
        logits = torch.stack([coral - torch.logaddexp(seabed, other), torch.logaddexp(coral, seabed) - other], 1)
        dark = cv2.blur(rgb[2::4, 2::4].max(2), (7, 7)) < _TOO_DARK
        return Look(features, logits, dark, self._look(np.ascontiguousarray(rgb[:, ::-1]), False) if mirror else None)

    def look(self, picture: Picture) -> Look:
        return self._look(picture.rgb(detail_size(picture.size, self._settings.detail_pixels)), self._settings.mirror)

    def teach(self, look: Look, labels: Array) -> None:
        lesson = Lesson.of(look.features, look.logits, labels)
        if len(lesson.rows) < 2:
            return
        if len(self._lessons) >= MOST_LESSONS * (1 + self._settings.mirror):
            del self._lessons[len(self._lessons) // 2]  # the first masks define the classes; the newest are nearest
        self._lessons.append(lesson)
        self._adaptation = None
        if look.mirrored:
            self.teach(look.mirrored, np.ascontiguousarray(labels[:, ::-1]))

    def _scores(self, look: Look) -> Tensor:
        """(1, n, height, width): coral, seabed, novel, then each class if there are several."""
        units, grid = token_units(look.features), look.features.tokens.shape[2:]

        def likeness(others: Tensor) -> Tensor:
            nearest = (units.to(self._encoder.dtype) @ others.to(self._encoder.dtype).T).amax(1)
            return enlarge(
                F.avg_pool2d(nearest.float().view(1, 1, *grid), 3, 1, 1, count_include_pad=False), look.logits
            )

        coral, seabed = (look.logits / LOGIT_SCALE).split(1, 1)
        coral = _sharpened(coral, limit=0.45)
        novel = likeness(self._prototypes) < self.model.card.familiar_similarity
        if self._lessons and self._adaptation is None:
            self._adaptation = Adaptation(self._lessons)
        if (adaptation := self._adaptation) is None:
            return torch.cat([coral, seabed, novel], 1)
        taught = adaptation.scores(look.features)
        familiar = ((likeness(adaptation.tokens) - _STRANGE) / (_FAMILIAR - _STRANGE)).clamp(0, 1)
        informative = adaptation.rarer_frames**2 / (adaptation.rarer_frames**2 + _HALF_SAY_FRAMES**2)
        # If the user means something else by their masks, such as sponges, the model's coral is no evidence for it.
        relevance = float(np.clip(adaptation.model_agreement / 0.15, 0, 1)) * informative + 1 - informative
        say = familiar * informative * (1 - (1 - _USER_SAY) * relevance)
        # One frame's masks place outlines well but judge the amount of coral poorly, so that leans on the model.
        on_seabed = (seabed > 0) * familiar
        level = ((coral - taught[:, :1]) * on_seabed).sum() / (on_seabed.sum() + 1)
        taught[:, :1] += _ANCHOR * relevance * level / len(self._lessons) ** 0.5
        coral = say * _sharpened(taught[:, :1], limit=1.5) + (1 - say) * (relevance * coral + relevance - 1)
        seabed = seabed + familiar * min(adaptation.seabed_shift, 6) / LOGIT_SCALE
        return torch.cat([coral, seabed, novel * (1 - familiar), taught[:, 1:]], 1)

    def recognise(self, look: Look, size: Size) -> Recognition:
        maps = self._scores(look)
        if look.mirrored:
            maps = (maps + self._scores(look.mirrored).flip(3)) / 2
        maps[0, 1][torch.as_tensor(look.dark)] = -1
        maps = F.interpolate(maps, size[::-1], mode="bilinear")[0]
        on_seabed = maps[1] > 0
        ids = self._adaptation.class_ids if self._adaptation else torch.empty(0)
        classes = (
            ids[maps[3:].max(0).indices].cpu().numpy()
            if len(ids) > 1
            else np.full(size[::-1], int(ids[0]) if len(ids) else 1, np.uint8)
        )
        novelty = float(maps[2][on_seabed].mean()) if on_seabed.any() else 0.0
        return Recognition(maps[:2].clamp(-1.5, 1.5).permute(1, 2, 0).contiguous().cpu().numpy(), classes, novelty)
