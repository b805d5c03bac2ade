"""From clicks to an outline, through SAM 2.1."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import torch

from streamvos.core.clicks import Click, pixel_of
from streamvos.core.devices import autocast
from streamvos.core.images import Picture
from streamvos.core.types import Array, Size
from streamvos.models.encoder import normalise_pixels
from streamvos.models.hugging_face import quiet_transformers
from streamvos.models.weight_files import SAM

_SIDE = 1024
_MAX_SHARE = 0.5
"""On a reef, the outline of more of the picture than this is the whole seabed, not what was clicked."""


class SamSegmenter:
    def __init__(self, device: torch.device) -> None:
        self._device, self._lock = device, threading.RLock()
        self._ready: tuple[Picture, list[torch.Tensor]] | None = None

    @cached_property
    def _model(self) -> Any:
        loader = quiet_transformers().Sam2Model
        model = loader.from_pretrained(SAM.folder(), use_safetensors=True, local_files_only=True)
        return model.to(self._device).eval().requires_grad_(False)

    def prepare(self, picture: Picture) -> list[torch.Tensor]:
        """Seconds on a CPU, once for each picture."""
        with self._lock:
            if self._ready is None or self._ready[0] is not picture:
                pixels = torch.tensor(picture.rgb((_SIDE, _SIDE)), device=self._device)[None]
                with autocast(self._device):
                    self._ready = picture, self._model.get_image_embeddings(normalise_pixels(pixels))
            return self._ready[1]

    def outline(self, picture: Picture, clicks: Sequence[Click], size: Size) -> Array:
        """bool. Only the pieces that were clicked on, since SAM adds specks of whatever looks alike."""
        points = torch.tensor([[[(x * _SIDE, y * _SIDE) for x, y, _ in clicks]]], device=self._device)
        signs = torch.tensor([[[on for _, _, on in clicks]]], dtype=torch.int, device=self._device)
        with self._lock:
            embeddings = self.prepare(picture)
            with autocast(self._device):
                found = self._model(
                    image_embeddings=embeddings, input_points=points, input_labels=signs, multimask_output=True
                )
        candidates = found.pred_masks[0, 0].float()
        merit = found.iou_scores[0, 0].float() - ((candidates > 0).float().mean((1, 2)) > _MAX_SHARE).float()
        for click in clicks:
            merit -= 2 * ((candidates[:, *pixel_of(click, (candidates.shape[2], candidates.shape[1]))] > 0) != click[2])
        smooth = cv2.GaussianBlur(candidates[merit.argmax()].cpu().numpy(), (3, 3), 0)  # takes out its checkerboard
        inside = cv2.resize(smooth, size) > 0
        count, pieces = cv2.connectedComponents(inside.view("uint8"))
        hit = {pieces[pixel_of(click, size)] for click in clicks if click[2]}
        return np.isin(np.arange(count), list(hit - {0}) or range(1, count))[pieces]
