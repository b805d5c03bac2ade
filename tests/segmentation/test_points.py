"""Labelled points: the Gaussian process, its kernel, the choice of points and the kept tokens."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import overlap
from scipy.optimize import minimize

from streamvos.config.settings import load_settings
from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.classes import NOT_SEABED
from streamvos.core.images import ArrayPicture, size_of
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model
from streamvos.segmentation import token_cache
from streamvos.segmentation.gaussian_process import LaplaceClassifier
from streamvos.segmentation.photos import predict_photo
from streamvos.segmentation.point_adapter import PointLabels
from streamvos.segmentation.point_choice import PointChooser
from streamvos.segmentation.point_features import PictureFeatures, PointKernel
from streamvos.segmentation.recogniser import Recogniser
from streamvos.segmentation.token_cache import CachingEncoder, TokenCache

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def new_recogniser(quick):
    def new(name="coral"):
        model = Model.load(name)
        return Recogniser(model, Encoder(CPU, model.card.backbone), load_settings(config=quick).segment)

    return new


@pytest.fixture(scope="module")
def views(dive, new_recogniser):
    """Of different colonies of one reef, each with its true mask."""
    return [(*new_recogniser().encode([ArrayPicture(dive.rgb(frame))]), dive.mask(frame)) for frame in (20, 80)]


def random_points(labels, count):
    positions = np.random.default_rng(0).random((count, 2))
    x, y = (positions * size_of(labels)).astype(int).T
    return PointLabels(positions, labels[y, x].astype(np.uint8), np.ones(count, bool))


def mask_of(recogniser, view):
    encoded, truth = view
    return predict_photo(recogniser, encoded, size_of(truth)).frame_mask


def test_the_classifier_finds_the_mode_even_from_a_prior_that_is_sure_and_wrong():
    x = torch.linspace(0, 1, 8)
    gram = 20 * torch.exp(-30 * (x[:, None] - x).square())
    labels = (x > 0.4).float()
    prior = 12 - 24 * labels

    def loss(shift):
        logits = prior.numpy() + shift
        return np.logaddexp(0, logits).sum() - labels.numpy() @ logits + shift @ np.linalg.solve(gram, shift) / 2

    shift = gram @ LaplaceClassifier(gram, prior, labels).coefficients
    assert shift.numpy() == pytest.approx(minimize(loss, np.zeros(8)).x, abs=0.1)


def test_a_whole_picture_gets_the_kernel_that_its_single_pixels_do(views):
    first, second = (PictureFeatures.of(encoded.features, encoded.logits[:, :1] / 4) for encoded, _ in views)
    torch.manual_seed(0)
    points = first.at(torch.rand(40, 2))
    weights = torch.randn(40, 2)
    kernel = PointKernel(points)
    assert torch.allclose(kernel.prior(points).variances, kernel(points, points).diagonal(), atol=0.01)
    rows, columns = torch.tensor([[0, 7, 30], [5, 0, 99]])
    for picture in (first, second):
        pixels = picture.at((torch.stack([columns, rows], 1) + 0.5) / torch.tensor(picture.coral.shape[:1:-1]))
        sums = kernel.weighted_sums(picture, points, weights)[0, :, rows, columns].T
        assert torch.allclose(sums, kernel(pixels, points) @ weights, atol=0.02)


def test_points_on_one_view_overturn_the_model_on_another(new_recogniser, views):
    recogniser = new_recogniser()
    encoded, truth = views[0]
    recogniser.add_points(encoded, random_points(truth == 0, 150))
    mask = mask_of(recogniser, views[1]).mask
    assert overlap(mask, views[1][1] == 0) > 0.8
    assert overlap(mask == 0, views[1][1]) > 0.5


def test_a_few_points_without_coral_leave_what_they_removed_in_doubt(new_recogniser, views):
    recogniser = new_recogniser()
    before = mask_of(recogniser, views[0])
    encoded, truth = views[0]
    points = random_points(truth, 50)
    on_coral = np.flatnonzero(points.labels)[:5]
    recogniser.add_points(encoded, PointLabels(points.positions[on_coral], np.zeros(5, np.uint8), np.ones(5, bool)))
    after = mask_of(recogniser, views[0])
    removed = before.mask.mean() - after.mask.mean()
    assert removed > before.mask.mean() / 2
    assert after.doubt[1] > 0.9 * removed


def test_points_teach_what_is_not_seabed(new_recogniser, views):
    recogniser = new_recogniser()
    encoded, truth = views[0]
    recogniser.add_points(encoded, random_points(np.where(truth, NOT_SEABED, 0), 150))
    assert overlap(~mask_of(recogniser, views[0]).seabed, truth) > 0.6


def test_points_that_name_no_class_leave_the_classes_to_the_model(new_recogniser, dive):
    rgb, truth = dive.rgb(20), dive.mask(20)
    (encoded,) = new_recogniser("benthic").encode([ArrayPicture(rgb)])
    before = mask_of(new_recogniser("benthic"), (encoded, truth)).mask
    points = random_points(3 * truth, 100)
    shares = []
    for names_class in (False, True):
        recogniser = new_recogniser("benthic")
        recogniser.add_points(encoded, replace(points, names_class=np.full(100, names_class)))
        shares.append((mask_of(recogniser, (encoded, truth)).mask[truth > 0] == 3).mean())
    assert shares[0] == pytest.approx((before[truth > 0] == 3).mean(), abs=0.1)
    assert shares[1] > max(0.7, shares[0] + 0.3)


def test_points_are_chosen_from_each_kind_of_seabed_and_then_by_doubt(new_recogniser, views):
    encoded, truth = views[0]
    points = random_points(truth, 300)
    candidates = new_recogniser().features_at(encoded, points.positions)
    chooser = PointChooser(candidates)
    first = chooser.choose({}, SEGMENTATION.point_choice.kinds)
    assert set(points.labels[first]) == {0, 1}
    answers = {row: bool(points.labels[row]) for row in first}
    doubtful = chooser.choose(answers, 10)
    assert len({*first, *doubtful}) == len(first) + 10
    assert candidates.coral[doubtful].abs().mean() < candidates.coral.abs().mean() / 2
    assert PointChooser(candidates).choose(answers, 1) == doubtful[:1]
    assert doubtful[0] not in chooser.choose(answers, 3, passed=doubtful[:1])
    assert chooser.choose({}, 3, passed=range(1, 300)) == [0]


def test_kept_tokens_are_bounded_and_never_change_a_result(tmp_path, monkeypatch, dive):
    pictures = [dive.rgb(20)[None, :56, left : left + 56] for left in (0, 100, 200)]
    backbone = Model.load("coral").card.backbone
    exact = [Encoder(CPU, backbone).dino_tokens(rgb) for rgb in pictures]
    bounded = replace(SEGMENTATION, points=replace(SEGMENTATION.points, max_token_cache_bytes=100_000))
    monkeypatch.setattr(token_cache, "SEGMENTATION", bounded)

    first_run = CachingEncoder(CPU, backbone, TokenCache(tmp_path, reuse=False))
    assert all(torch.equal(first_run.dino_tokens(rgb), tokens) for rgb, tokens in zip(pictures, exact, strict=True))
    cut_short, _ = tmp_path.iterdir()

    redo = CachingEncoder(CPU, backbone, TokenCache(tmp_path, reuse=True))
    kept = torch.cat([redo.dino_tokens(rgb) for rgb in pictures])
    assert torch.cosine_similarity(kept.float(), torch.cat(exact).float()).min() > 0.999
    cut_short.write_bytes(cut_short.read_bytes()[:1000])
    assert torch.equal(torch.cat([redo.dino_tokens(rgb) for rgb in pictures]), kept)
