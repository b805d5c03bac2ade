"""A linear layer in 8-bit integers, for x86 CPUs that have no half precision."""

import torch
from torch import Tensor, nn

from streamvos.config.tuning.models import MODELS

_INT8_MAX = 127
_ZERO_POINT = 128
"""Of the activations, which oneDNN takes as uint8."""


class Int8Linear(nn.Module):
    """A dynamically quantised linear layer, with a scale for each output channel and for each token.

    An image's mean token is multiplied in float32, and only the residuals in integers. Rounding errors in the mean
    would not average out, and would shift the cover of the whole image.
    """

    def __init__(self, float_layer: nn.Linear) -> None:
        super().__init__()
        self.float_layer = float_layer
        weight = float_layer.weight.detach()
        # AVX2 adds the products of each two neighbours in 16 bits, so their sum has to be in range too.
        pair_sums = weight.unflatten(1, (-1, 2)).sum(2)
        largest = torch.cat([weight, pair_sums], 1).abs().amax(1)
        self._weight_scales = largest.clamp(min=1e-12) / _INT8_MAX
        self._weight_zero_points = torch.zeros(len(weight), dtype=torch.long)
        quantised = (weight / self._weight_scales[:, None]).round().to(torch.int8)
        self._packed_weight = torch.ops.onednn.qlinear_prepack(quantised, None)

    def _integer_product(self, quantised: Tensor) -> Tensor:
        """Multiplies uint8 activations by the weights, giving float32 in units of each token's scale."""
        activations = (quantised, 1.0, _ZERO_POINT)
        weights = (self._packed_weight, self._weight_scales, self._weight_zero_points)
        no_bias = None
        unscaled_float_output = (1.0, 0, torch.float32)
        no_post_op: tuple[str, list[float], str] = ("none", [], "")
        return torch.ops.onednn.qlinear_pointwise(*activations, *weights, no_bias, *unscaled_float_output, *no_post_op)

    def forward(self, tokens: Tensor) -> Tensor:
        """Applies the layer to (images, tokens, width), which it overwrites."""
        mean = tokens[:, :: MODELS.quantisation.mean_token_stride].mean(1, keepdim=True)
        residuals = tokens.sub_(mean)
        largest = torch.maximum(residuals.amax(2, keepdim=True), -residuals.amin(2, keepdim=True))
        scales = largest.clamp(min=1e-12) / _INT8_MAX
        # Adding a half and truncating rounds. Going through int32 is twice as quick as converting in one step.
        quantised = residuals.mul_(1 / scales).add_(_ZERO_POINT + 0.5).int().to(torch.uint8)
        product = self._integer_product(quantised)
        return torch.addcmul(self.float_layer(mean), product, scales, out=product)
