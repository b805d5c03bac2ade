"""Tuned values that decide what a newly trained model learns, and how it is scored.

The ranges from which each augmentation draws its strength are beside its code, in `streamvos.learn.augmentation`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class AugmentationTuning:
    """How often each augmentation is applied. More makes a model ignore what it alters; less keeps views realistic."""

    collage_probability: float = 0.6
    """That a view for the built-in model is a downward collage, not an oblique crop."""
    lamp_light_probability: float = 0.6
    """That a collage is recoloured as if under a vehicle's lamps."""
    paste_object_probability: float = 0.55
    """That a piece pasted into a collage is a colony, a fish or gear, not rock."""
    oblique_relight_probability: float = 0.5
    """That an oblique crop or an overgrown view gets other water and light. A collage always does."""
    caustics_probability: float = 0.35
    """That a relit view gets ripple light."""
    haze_probability: float = 0.4
    """That a relit view is veiled by backscatter."""
    blur_probability: float = 0.35
    """That a view is blurred."""
    sharpen_probability: float = 0.5
    """That a view which was not blurred is sharpened."""
    colony_outline_probability: float = 0.5
    """That rock pasted into a collage is cut to the outlines of colonies."""
    spotlight_probability: float = 0.4
    """That an overgrown view is lit very unevenly."""
    cast_probability: float = 0.35
    """That a view for the built-in model is tinted and dimmed until a channel has few levels left."""
    compression_probability: float = 0.3
    """That such a view is shrunk and compressed."""
    whole_ground_probability: float = 0.3
    """That a patch of ground covers the whole view."""
    text_probability: float = 0.12
    """That a view for the built-in model has text burned in."""
    text_outline_probability: float = 0.4
    """That such text has a black outline."""
    fine_tuning_downward_probability: float = 0.5
    """That a fine-tuning view is centred on a random class and freely rotated. More shows rare classes more often."""
    fine_tuning_relight_probability: float = 0.25
    """That a fine-tuning view gets other water and light. Less lets the model rely on the site's own colours."""


@dataclass(frozen=True)
class ViewTuning:
    """The crops that a decoder is trained on."""

    size_px: tuple[int, int] = (512, 288)
    """Width and height of an augmented view. More gives context; less saves time and memory."""
    unaugmented_every: int = 12
    """In fine-tuning, every nth view is left unaugmented. More gives variety; less, better prototypes."""
    dino_area_shares: tuple[float, ...] = (0.33, 0.5, 0.75)
    """`meaning_pixels` over the CNN's pixels, taken in turn, so that one decoder serves every preset."""
    unaugmented_dino_area_share: float = 0.5
    """The same for unaugmented views, and so the resolution at which the prototypes are made."""
    frame_count_exponent: float = 0.5
    """A video with n labelled frames counts as n to this power photos: from 0 (one photo) to 1 (n photos)."""


@dataclass(frozen=True)
class OptimisationTuning:
    """What every decoder's training shares: AdamW with a one-cycle schedule, on cross-entropy."""

    batch_pixels: int = 8 * 512 * 288
    """Total area of a batch's views. More steadies the gradient; less is faster."""
    min_batch_views: int = 4
    """However large the views are. More steadies batch normalisation; fewer saves memory."""
    dropout: float = 0.15
    """Share of the backbones' channels dropped. More resists overfitting; less fits sooner."""
    weight_decay: float = 0.05
    """More resists overfitting; less fits the labels more closely."""
    warm_up_share: float = 0.1
    """Share of the schedule over which the learning rate rises. More starts gently; less leaves longer to anneal."""
    unused_schedule_steps: int = 20
    """The schedule runs this far past the last step. More ends training at a higher learning rate."""
    label_smoothing: float = 0.03
    """In the class losses. More forgives wrong labels; less allows confident classes."""
    token_loss_share: float = 0.5
    """Weight of the class loss on DINOv2's tokens alone, over that of the main class loss. More leans on DINOv2."""
    class_frequency_offset: float = 0.005
    """Added to a class's share of the pixels before balancing. More limits the weight of a very rare class."""


@dataclass(frozen=True)
class Recipe:
    """What differs between training a decoder from scratch and fine-tuning one."""

    learning_rate: float
    """The schedule's peak. More moves further from the starting weights; less keeps what they knew."""
    class_loss_weight: float
    """Of telling the classes apart, beside telling coral, other seabed and the rest apart."""
    class_balance: float
    """From 0, where each pixel counts alike, to 1, where each class does."""
    role_balance: float = 0.0
    """The same, between coral and other seabed."""


@dataclass(frozen=True)
class BuiltInTuning:
    """The built-in coral model, trained from scratch."""

    recipe: Recipe = Recipe(learning_rate=3e-3, class_loss_weight=0.4, class_balance=0.0)
    views_per_fold: tuple[tuple[str, int], ...] = (
        ("coralscapes", 300),
        ("koh-tao", 60),
        ("textures", 60),
        ("painted", 140),
        ("open water", 8),
        ("strings", 50),
    )
    """Augmented views of each source. More gives that source more say, and takes time and memory."""
    site_background_probability: float = 0.5
    """That a site's view has the site as background, and not only in pasted pieces. Less ties it less to its water."""
    close_up_pixels: int = 130_000
    """Area to which a close-up is shrunk. More keeps polyps that no transect shows."""
    gap_brightness_share: float = 0.5
    """Of a close-up's median, under which a pixel is a gap and unlabelled. More drops shaded coral too."""
    prior_weight: float = 0.3
    """For the card's `Calibration`. More undoes the pull towards average cover, noisily."""
    offset_logit: float = 0.3
    """For the card's `Calibration`. More finds more coral everywhere."""
    steps: int = 2600
    """More fits the views more closely; fewer is faster."""
    benthic_views: int = 1200
    """For fine-tuning the benthic model. More gives variety; fewer saves time and memory."""
    benthic_steps: int = 800
    """More fits those views more closely; fewer is faster."""
    folds: int = 5
    """For cross-validation. More trains each fold's model on more photos; fewer gives a collage more to draw on."""


@dataclass(frozen=True)
class FineTuningTuning:
    """A decoder fine-tuned on the user's labels."""

    single_class_recipe: Recipe = Recipe(learning_rate=2e-3, class_loss_weight=0.2, class_balance=0.3)
    multi_class_recipe: Recipe = Recipe(learning_rate=2e-3, class_loss_weight=1.0, class_balance=0.3)
    views_per_photo: int = 16
    """Sets the default number of views. More gives variety; fewer saves time and memory."""
    min_views: int = 96
    """The default for the smallest data sets. More gives variety; fewer is faster."""
    max_views: int = 1800
    """The default for the largest data sets. More uses more of their labels; fewer saves time and memory."""
    min_views_per_frame: int = 2
    """Frames of a video are skipped until each has about this many. More decodes fewer; less sees more of them."""
    step_per_view_limit: int = 600
    """By default each view adds a step, up to this many. More fits more closely; fewer is faster."""
    max_views_per_step: int = 2
    """Past that limit, there is still a step for this many views. More is faster; fewer fits more closely."""


@dataclass(frozen=True)
class PointTuning:
    """A decoder fine-tuned on points, where a rare class may have a handful."""

    rare_view_share: float = 0.5
    """Of the views, aimed by how rare a point's class is. More repeats rare points more; less shows more others."""
    balance: float = 0.5
    """For the recipe's `class_balance` and `role_balance`. More ranks rare classes better, on fewer examples."""
    step_share: float = 0.5
    """Of the default steps for masks. More fits common classes closer; less keeps rare points from being memorised."""
    min_random_points: int = 50
    """With fewer, the cover is too unsure to match, and rare classes are not favoured. More waits for a surer one."""
    max_matching_images: int = 40
    """On which the cover is matched. More steadies the offsets; fewer is faster."""
    matching_grid_pixels: int = 10_000
    """Read on each of them. More resolves a rarer class; fewer is faster."""
    max_class_offset_logit: float = 5.0
    """More brings back a class that the decoder is less sure of, in less likely places."""


@dataclass(frozen=True)
class PrototypeTuning:
    """The k-means summary of the training images' tokens, against which novelty is measured."""

    max_count: int = 256
    """More describes the training images more closely; fewer makes a smaller model."""
    max_per_view: int = 2
    """With few views, more would fit them so closely that every other image would seem novel."""
    token_stride: int = 2
    """Every nth row and column of tokens is clustered. More is faster; less misses fewer small things."""
    iterations: int = 10
    """Of Lloyd's algorithm. More tightens the clusters; fewer is faster."""
    novel_share: float = 0.02
    """Share of the training tokens that count as novel. More flags new footage sooner, and familiar footage too."""


@dataclass(frozen=True)
class ForestTuning:
    """The random forest."""

    max_images: int = 300
    """Images read. More gives variety; fewer is faster."""
    max_pixels_per_image: int = 1000
    """Of each class. More fills a rare class's quota; fewer spreads a class's pixels over more images."""
    max_pixels_per_class: int = 6000
    """More gives more examples; fewer keeps common classes from drowning rare ones."""
    subclasses: int = 3
    """K-means clusters of each class. More follows a varied class; fewer leaves each cluster more examples."""
    trees: int = 30
    """More steadies the probabilities; fewer is faster and smaller."""
    max_depth: int = 14
    """More draws finer distinctions; less is faster and resists overfitting."""
    min_leaf_pixels: int = 20
    """More smooths the probabilities; fewer draws finer distinctions."""


@dataclass(frozen=True)
class ValidationTuning:
    """What is kept out of training, and how much of it is scored."""

    share: float = 0.2
    """Of the videos and photos, where none is named. More steadies the scores; less leaves more to train on."""
    max_images: int = 200
    """Images scored. More steadies the scores; fewer is faster."""
    max_frames_per_video: int = 12
    """More steadies a video's scores; fewer keeps videos from outweighing photos."""
    min_recall: float = 1 / 3
    """A class of which less is found is named as poorly learned. More names more classes."""
    max_cover_ratio: float = 2.0
    """So is one whose found cover is more than this times the true. Less names more classes."""
    max_duplicate_distance_bits: int = 24
    """Of a fingerprint's 256, where unrelated images differ in about half. More catches altered copies, and others."""
    max_duplicate_checks: int = 40
    """Frames of a video compared with what a model was trained on. More misses fewer; fewer is faster."""


@dataclass(frozen=True)
class TrainingTuning:
    """Everything tuned in `streamvos.learn`."""

    augmentation: AugmentationTuning = AugmentationTuning()
    views: ViewTuning = ViewTuning()
    optimisation: OptimisationTuning = OptimisationTuning()
    built_in: BuiltInTuning = BuiltInTuning()
    fine_tuning: FineTuningTuning = FineTuningTuning()
    points: PointTuning = PointTuning()
    prototypes: PrototypeTuning = PrototypeTuning()
    forest: ForestTuning = ForestTuning()
    validation: ValidationTuning = ValidationTuning()


TRAINING = TrainingTuning()
