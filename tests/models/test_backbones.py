import pytest
import torch
from helpers import on_x86
from transformers import Dinov2WithRegistersConfig, Dinov2WithRegistersModel

from streamvos.models.backbones import DinoV2
from streamvos.models.encoder import load_weights
from streamvos.models.int8_linear import Int8Linear
from streamvos.models.weight_files import DINO_S


@pytest.mark.parametrize(("dtype", "min_similarity"), [(torch.float32, 0.99999), (torch.bfloat16, 0.995)])
def test_our_dinov2_matches_the_reference_implementation(dtype, min_similarity):
    weights = load_weights(DINO_S)
    config = Dinov2WithRegistersConfig(hidden_size=384, num_attention_heads=6, image_size=518, patch_size=14)
    reference = Dinov2WithRegistersModel(config).eval()
    positions = torch.cat([torch.zeros(1, 1, 384), weights["pos_embed"]], 1)
    ordered = [weights["cls_token"], torch.zeros(1, 384), positions, weights["reg_token"]]
    ordered += [weights[f"patch_embed.proj.{part}"] for part in ("weight", "bias")]
    for block in range(12):
        for name in ("norm1", "attn.qkv", "attn.proj", "ls1", "norm2", "mlp.fc1", "mlp.fc2", "ls2"):
            parts = [
                w
                for part in ("weight", "bias", "gamma")
                if (w := weights.get(f"blocks.{block}.{name}.{part}")) is not None
            ]
            ordered += (
                [t for pair in zip(*(p.chunk(3) for p in parts), strict=True) for t in pair]
                if name == "attn.qkv"
                else parts
            )
    ordered += [weights["norm.weight"], weights["norm.bias"]]
    reference.load_state_dict(dict(zip(reference.state_dict(), ordered, strict=True)))
    image = torch.randn(1, 3, 9, 16, generator=torch.Generator().manual_seed(0))
    image = torch.nn.functional.interpolate(image, (126, 224), mode="bicubic")
    with torch.no_grad():
        theirs = reference(image).last_hidden_state[0, 5:]
    ours = DinoV2(weights, [12], dtype)(image)[0][0].flatten(1).T
    assert torch.cosine_similarity(ours, theirs).median() > min_similarity


@on_x86
@pytest.mark.parametrize("sign", [1, -1])
def test_int8_layers_do_not_overflow_on_the_largest_values(sign):
    float_layer = torch.nn.Linear(384, 64).requires_grad_(False)
    float_layer.weight.fill_(sign)
    tokens = torch.tensor([0.0, 1, -1, 0.5])[None, :, None].repeat(2, 1, 384)
    assert torch.allclose(Int8Linear(float_layer)(tokens.clone()), float_layer(tokens), atol=0.015 * 384)
