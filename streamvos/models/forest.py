"""The random forest of the 2019 ImageCLEFcoral entry: its four features, and its trees as plain arrays."""

from collections.abc import Sequence
from typing import Any, Self

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from streamvos.config.tuning.models import MODELS
from streamvos.core.images import resize, size_of, size_with_area, to_grey
from streamvos.core.types import Array

_TUNING = MODELS.forest


def _neighbourhoods(plane: Array) -> Array:
    """Gathers the window round each classified pixel, as (rows, columns, pixels in a window)."""
    side = _TUNING.window_px
    stride = _TUNING.stride_px
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(plane, side // 2, "reflect"), (side, side))
    sampled = windows[stride // 2 :: stride, stride // 2 :: stride]
    return sampled.reshape(*sampled.shape[:2], -1)


def _entropy_bits(windows: Array) -> Array:
    """Computes each window's Shannon entropy, as the mean surprisal of its pixels, which needs no histogram."""
    equal_pixels = (windows[..., None] == windows[..., None, :]).sum(-1, dtype=np.uint8)
    return -np.log2(equal_pixels / np.float32(windows.shape[-1])).mean(-1)


def pixel_features(rgb: Array) -> Array:
    """Computes the forest's features on a grid over the image, as float32 (rows, columns, 4).

    They are each neighbourhood's grey mean, standard deviation and entropy, and its share of warm hues.
    """
    rgb = resize(rgb, size_with_area(size_of(rgb), _TUNING.working_pixels, _TUNING.stride_px))
    hue = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)[..., 0] / 256
    first_cool_hue, last_cool_hue = _TUNING.cool_hues
    grey = _neighbourhoods(to_grey(rgb))
    warm = _neighbourhoods((hue < first_cool_hue) | (hue > last_cool_hue))
    return np.dstack([grey.mean(-1), grey.std(-1), _entropy_bits(grey), warm.mean(-1)]).astype(np.float32)


def _children(tree: Any) -> Array:
    """Lists a scikit-learn tree's left and right children, as (nodes, 2). Both of a leaf's are the leaf itself."""
    is_leaf = tree.children_left < 0
    return np.where(is_leaf, np.arange(tree.node_count), [tree.children_left, tree.children_right]).T


class Forest(nn.Module):
    """A random forest in torch, with all its trees' nodes in one list.

    The arguments' names are those of the tensors in model files, so they cannot change:

    - `roots` (trees): each tree's first node.
    - `branches` (nodes, 2): the left and right child. Both of a leaf's are the leaf itself.
    - `feature`, `threshold` (nodes): a sample goes right if that feature of it is above the threshold.
    - `shares` (nodes, outputs): the class probabilities.
    """

    def __init__(self, roots: Tensor, branches: Tensor, feature: Tensor, threshold: Tensor, shares: Tensor) -> None:
        super().__init__()
        self.roots = nn.Buffer(roots)
        self.branches = nn.Buffer(branches)
        self.feature = nn.Buffer(feature)
        self.threshold = nn.Buffer(threshold)
        self.shares = nn.Buffer(shares)

    @classmethod
    def from_sklearn(cls, trees: Sequence[Any], class_to_output: Array) -> Self:
        """Converts scikit-learn's trees. `class_to_output` is one-hot, (their classes, our outputs)."""
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        class_probabilities = np.concatenate([tree.value[:, 0] for tree in trees])
        arrays = {
            "roots": roots,
            "branches": np.concatenate([root + _children(tree) for root, tree in zip(roots, trees, strict=True)]),
            "feature": np.concatenate([tree.feature for tree in trees]).clip(0),  # a leaf's is negative
            "threshold": np.concatenate([tree.threshold for tree in trees]),
            "shares": (class_probabilities @ class_to_output).astype(np.float16),
        }
        return cls(**{name: torch.from_numpy(np.ascontiguousarray(array)) for name, array in arrays.items()})

    def _leaves(self, root: Tensor, samples: Tensor) -> Tensor:
        """Takes all samples down one tree together, a level at a time, until none moves."""
        nodes = root.expand(len(samples))
        while True:
            values = samples.gather(1, self.feature[nodes, None])[:, 0]
            side = (values > self.threshold[nodes]).long()
            # A child always comes after its parent. Insisting on it keeps a damaged file from looping for ever.
            children = torch.maximum(self.branches.take(2 * nodes + side), nodes)
            if torch.equal(children, nodes):
                return nodes
            nodes = children

    def probabilities(self, samples: Tensor) -> Tensor:
        """Averages the trees' class probabilities: from (samples, features) to (samples, outputs)."""
        total = torch.zeros(len(samples), self.shares.shape[1], device=samples.device)
        for root in self.roots:
            total += self.shares[self._leaves(root, samples)]
        return total / len(self.roots)

    def forward(self, rgb: Tensor) -> Tensor:
        """Classifies uint8 (images, height, width, 3), giving log probabilities as (images, outputs, rows, columns)."""
        features = torch.from_numpy(np.stack([pixel_features(image) for image in rgb.cpu().numpy()]))
        probabilities = self.probabilities(features.flatten(0, 2).to(self.roots.device))
        logits = (probabilities + _TUNING.probability_floor).log()
        return logits.unflatten(0, features.shape[:3]).permute(0, 3, 1, 2)
