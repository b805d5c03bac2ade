"""Tuned values that the networks use at inference. The architecture's layer widths stay with the layers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ColourFeatureTuning:
    """The log-chromaticity features. Saved decoders were trained with these values: changing one means retraining."""

    log_offset: float = 0.03
    """Added to each channel (0 to 1) before its log. More quietens dark pixels; less cancels the exposure better."""
    gains: tuple[float, float, float] = (3.0, 3.0, 1.0)
    """Of log red/green, blue/green and brightness, before tanh. More shows faint colours; less saturates later."""
    amplitude: float = 2.0
    """The largest value after tanh, which weighs colour against the CNN's features in the decoder."""


@dataclass(frozen=True)
class WhiteBalanceTuning:
    """Grey-world white balance. Saved decoders were trained with these values: changing one means retraining."""

    mean_levels: float = 112.0
    """Each channel's mean afterwards, of 255. More shows shadows better, and clips more highlights."""
    absorbed_levels: float = 4.0
    """A channel with this mean is half filled from the brightness. More is quieter; less cancels a cast better."""
    highlight_quantile: float = 0.985
    """The exposure is lowered until this share is not clipped. More keeps smaller highlights, and darkens the rest."""
    min_exposure: float = 0.4
    """The limit of that. Less keeps the texture of brighter highlights, and loses that of the shadows."""
    sample_stride_px: int = 8
    """Spacing of the pixels in which highlights are sought. More is quicker and noisier."""


@dataclass(frozen=True)
class QuantisationTuning:
    """DINOv2 in 8-bit integers, on CPUs that have no half precision."""

    float_blocks: int = 1
    """Leading transformer blocks that stay in floating point. More is closer to float32; fewer is faster."""
    mean_token_stride: int = 4
    """Every nth token gives the mean that is multiplied in float32. More is faster; less finds the mean better."""


@dataclass(frozen=True)
class ForestFeatureTuning:
    """The random forest's inputs and output. A saved forest holds only for the features that it was trained on."""

    working_pixels: int = 1008 * 756
    """Area to which an image is resized. More describes finer texture; less is faster."""
    window_px: int = 5
    """Side of the neighbourhood that each feature describes. More is steadier; less keeps boundaries sharper."""
    stride_px: int = 4
    """Spacing of the pixels that are classified. More is faster; less gives a finer mask."""
    cool_hues: tuple[float, float] = (0.34, 0.73)
    """Green to blue, as shares of the hue circle. Every other hue counts as warm."""
    probability_floor: float = 1e-4
    """Added to each probability before its log. More limits how certain the forest can be."""


@dataclass(frozen=True)
class SamTuning:
    """The choice among SAM's three candidate masks. Penalties are taken from a candidate's predicted IoU."""

    max_area_share: float = 0.5
    """On a reef, a mask of more of the image than this is the whole seabed. More allows larger colonies."""
    oversize_penalty: float = 1.0
    """For exceeding `max_area_share`. At 1 it outweighs any difference in predicted IoU."""
    missed_click_penalty: float = 2.0
    """For each click that a candidate contradicts. At 2 it outweighs both predicted IoU and size."""
    blur_px: int = 3
    """Side of the Gaussian kernel on the chosen logits. More removes SAM's checkerboard; less keeps thin parts."""


@dataclass(frozen=True)
class ModelsTuning:
    """Everything tuned in `streamvos.models`."""

    colour: ColourFeatureTuning = ColourFeatureTuning()
    white_balance: WhiteBalanceTuning = WhiteBalanceTuning()
    quantisation: QuantisationTuning = QuantisationTuning()
    forest: ForestFeatureTuning = ForestFeatureTuning()
    sam: SamTuning = SamTuning()
    min_dino_pixels: int = 24_000
    """The least that DINOv2 is given, as in training. Less is faster, and far worse."""
    min_content_share: float = 0.25
    """Between black bars, a picture is enlarged as if it held at least this share. Less keeps more, in more memory."""
    hugging_face_side_px: int = 512
    """Input side for a Hugging Face model that states none. More shows finer detail; less is faster."""


MODELS = ModelsTuning()
