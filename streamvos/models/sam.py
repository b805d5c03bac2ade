"""Interactive segmentation from clicks, through SAM 2.1."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from streamvos.config.tuning.models import MODELS
from streamvos.core.clicks import Click, pixel_of
from streamvos.core.devices import autocast
from streamvos.core.images import Picture, size_of
from streamvos.core.types import Array, Size
from streamvos.models.encoder import normalise_pixels
from streamvos.models.hugging_face import import_transformers
from streamvos.models.weight_files import SAM

_TUNING = MODELS.sam
_INPUT_SIDE_PX = 1024


def _best_candidate(logits: Tensor, predicted_iou: Tensor, clicks: Sequence[Click]) -> Tensor:
    """Picks one of (candidates, height, width): by agreement with the clicks, then by size, then by predicted IoU."""
    masks = logits > 0
    _, height, width = masks.shape
    scores = predicted_iou.clone()
    scores[masks.float().mean((1, 2)) > _TUNING.max_area_share] -= _TUNING.oversize_penalty
    for click in clicks:
        _, _, positive = click
        row, column = pixel_of(click, (width, height))
        scores[masks[:, row, column] != positive] -= _TUNING.missed_click_penalty
    return logits[scores.argmax()]


def _clicked_components(mask: Array, clicks: Sequence[Click]) -> Array:
    """Keeps the connected components under positive clicks, or all of them if no click is on one."""
    count, components = cv2.connectedComponents(mask.view("uint8"))
    clicked = set()
    for click in clicks:
        _, _, positive = click
        if positive:
            clicked.add(components[pixel_of(click, size_of(mask))])
    kept = list(clicked - {0}) or range(1, count)
    return np.isin(np.arange(count), kept)[components]


class SamSegmenter:
    """Segments what the user clicks on. It loads SAM on first use, and may be called from several threads."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._lock = threading.RLock()
        self._embedded_picture: Picture | None = None
        self._embeddings: list[Tensor] = []

    @cached_property
    def _model(self) -> Any:
        loader = import_transformers().Sam2Model
        model = loader.from_pretrained(SAM.folder(), use_safetensors=True, local_files_only=True)
        return model.to(self._device).eval().requires_grad_(False)

    def prepare(self, picture: Picture) -> list[Tensor]:
        """Computes a picture's image embeddings, which takes seconds on a CPU. The last picture's are cached."""
        with self._lock:
            if self._embedded_picture is not picture:
                rgb = torch.tensor(picture.rgb((_INPUT_SIDE_PX, _INPUT_SIDE_PX)), device=self._device)[None]
                with autocast(self._device):
                    self._embeddings = self._model.get_image_embeddings(normalise_pixels(rgb))
                self._embedded_picture = picture
            return self._embeddings

    def outline(self, picture: Picture, clicks: Sequence[Click], size: Size) -> Array:
        """Segments the clicked object, as a bool mask of `size`.

        Only the components that were clicked on are kept, since SAM adds specks of whatever looks alike.
        """
        points_px = [(x * _INPUT_SIDE_PX, y * _INPUT_SIDE_PX) for x, y, _ in clicks]
        point_labels = [positive for _, _, positive in clicks]
        with self._lock:
            embeddings = self.prepare(picture)
            with autocast(self._device):
                output = self._model(
                    image_embeddings=embeddings,
                    input_points=torch.tensor([[points_px]], device=self._device),
                    input_labels=torch.tensor([[point_labels]], dtype=torch.int, device=self._device),
                    multimask_output=True,
                )
        logits = _best_candidate(output.pred_masks[0, 0].float(), output.iou_scores[0, 0].float(), clicks)
        smoothed = cv2.GaussianBlur(logits.cpu().numpy(), (_TUNING.blur_px, _TUNING.blur_px), 0)
        return _clicked_components(cv2.resize(smoothed, size) > 0, clicks)
