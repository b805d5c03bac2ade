"""Matrix products in 8-bit integers, by oneDNN. The operators are private to torch, so any release may change them."""

import logging
from functools import cache

import torch
from torch import Tensor

log = logging.getLogger("streamvos")

ZERO_POINT = 128
"""Of the activations, which oneDNN takes as uint8."""


class Int8Product:
    """Multiplies activations by one matrix of weights."""

    def __init__(self, weights: Tensor, scales: Tensor) -> None:
        """Takes int8 (outputs, inputs), and the float32 size of a step in each output's weights."""
        zero_points = torch.zeros(len(weights), dtype=torch.long)
        self._weights = (torch.ops.onednn.qlinear_prepack(weights, None), scales, zero_points)

    def __call__(self, quantised: Tensor) -> Tensor:
        """Takes uint8 (images, tokens, inputs) to float32 (images, tokens, outputs), in the activations' steps."""
        activations = (quantised, 1.0, ZERO_POINT)
        no_bias = None
        unscaled_float_output = (1.0, 0, torch.float32)
        no_post_op: tuple[str, list[float], str] = ("none", [], "")
        return torch.ops.onednn.qlinear_pointwise(
            *activations, *self._weights, no_bias, *unscaled_float_output, *no_post_op
        )


@cache
def int8_product_works() -> bool:
    """Tries a product whose answer is known, and warns if this torch fails or gives another."""
    generator = torch.Generator().manual_seed(0)
    weights = torch.randint(-63, 64, (48, 64), generator=generator, dtype=torch.int8)  # no pair overflows AVX2's sums
    scales = torch.rand(48, generator=generator)
    quantised = torch.randint(256, (2, 20, 64), generator=generator, dtype=torch.uint8)
    expected = (quantised.float() - ZERO_POINT) @ weights.float().T * scales
    try:
        works = torch.allclose(Int8Product(weights, scales)(quantised), expected, rtol=1e-4)
    except Exception:  # there is no telling how a private operator will change
        works = False
    if not works:
        log.warning("torch %s fails to compute in 8-bit integers. Using float32, which is slower.", torch.__version__)
    return works
