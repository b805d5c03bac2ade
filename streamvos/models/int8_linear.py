"""A linear layer in 8-bit integers, for x86 CPUs that have no half precision."""

import torch
from torch import Tensor, nn

from streamvos.config.tuning.models import MODELS
from streamvos.core.int8_product import ZERO_POINT, Int8Product

_INT8_MAX = 127


def _largest_magnitude(values: Tensor) -> Tensor:
    """Finds the largest absolute value along the last axis, which is kept, without copying the values."""
    return torch.maximum(values.amax(-1, keepdim=True), -values.amin(-1, keepdim=True))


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
        pair_sums = weight[:, ::2] + weight[:, 1::2]
        largest = torch.maximum(_largest_magnitude(weight), _largest_magnitude(pair_sums))
        scales = largest.clamp(min=1e-12) / _INT8_MAX
        self._integer_product = Int8Product((weight / scales).round_().to(torch.int8), scales.flatten())

    def forward(self, tokens: Tensor) -> Tensor:
        """Applies the layer to (images, tokens, width), which it overwrites."""
        mean = tokens[:, :: MODELS.quantisation.mean_token_stride].mean(1, keepdim=True)
        residuals = tokens.sub_(mean)
        scales = _largest_magnitude(residuals).clamp(min=1e-12) / _INT8_MAX
        # Adding a half and truncating rounds. Going through int32 is twice as quick as converting in one step.
        quantised = residuals.mul_(1 / scales).add_(ZERO_POINT + 0.5).int().to(torch.uint8)
        product = self._integer_product(quantised)
        return torch.addcmul(self.float_layer(mean), product, scales, out=product)
