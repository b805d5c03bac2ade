"""Single pictures: the same seabed gives the same cover, and every kind of label teaches."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from helpers import SIZE, overlap

from streamvos.config.settings import load_settings
from streamvos.core.classes import UNLABELLED
from streamvos.core.devices import choose_device
from streamvos.core.images import ArrayPicture, size_of
from streamvos.models.card import Calibration
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model
from streamvos.segmentation.photos import predict_photo
from streamvos.segmentation.range_gate import gate_by_range
from streamvos.segmentation.recogniser import Recogniser
from streamvos.video.photos import PhotoPicture


def recogniser(model="coral", **card_changes):
    model = Model.load(model)
    model = replace(model, card=model.card.model_copy(update=card_changes))
    return Recogniser(model, Encoder(choose_device(), model.card.backbone), load_settings("fast").segment)


def encode(rgb):
    return recogniser().encode([ArrayPicture(np.ascontiguousarray(rgb))])[0]


def segment(rgb, model="coral"):
    fresh = recogniser(model)
    return predict_photo(fresh, *fresh.encode([ArrayPicture(rgb)]), size_of(rgb)).frame_mask


def cover_pct(mask):
    return 100 * np.count_nonzero(mask.mask) / mask.seabed.sum()


@pytest.fixture(scope="module")
def plain(dive):
    return segment(dive.rgb(50))


@pytest.fixture(scope="module")
def two_views(dive):
    """Of different colonies of one reef."""
    return encode(dive.rgb(20)), encode(dive.rgb(80))


@pytest.mark.parametrize("gains", [(0.2, 0.65, 1), (0.5, 1, 0.4), (0.25, 0.25, 0.25)], ids=["blue", "green", "dim"])
def test_the_colour_and_amount_of_light_do_not_move_the_cover(dive, plain, gains):
    mask = segment(cv2.transform(dive.rgb(50), np.diag(gains)))
    assert cover_pct(mask) == pytest.approx(cover_pct(plain), abs=1.5)
    assert mask.seabed.mean() > 0.97


@pytest.mark.parametrize("bars", [((60, 60), (0, 0)), ((0, 0), (100, 100)), ((0, 70), (0, 0))])
def test_black_bars_are_not_seabed_and_do_not_move_the_cover(dive, plain, bars):
    mask = segment(np.pad(dive.rgb(50), (*bars, (0, 0))))
    inside = np.pad(np.ones(SIZE[::-1], bool), bars)
    assert overlap(mask.seabed, inside) > 0.97
    assert cover_pct(mask) == pytest.approx(cover_pct(plain), abs=3)
    assert mask.novelty == pytest.approx(plain.novelty, abs=0.05)


def test_a_black_picture_has_no_seabed():
    assert not segment(np.zeros((90, 160, 3), np.uint8)).seabed.any()


def test_masks_with_no_coral_teach_that_what_they_show_is_not_coral(dive, two_views):
    labelled, other = two_views
    taught = recogniser()
    before = predict_photo(taught, other, SIZE).frame_mask
    taught.add_support(labelled, np.zeros(SIZE[::-1], np.uint8))
    after = predict_photo(taught, other, SIZE).frame_mask
    assert cover_pct(before) > 5
    assert cover_pct(after) < cover_pct(before) / 3


def test_masks_that_mark_only_coral_teach_what_the_model_missed(dive, two_views):
    labelled, other = two_views
    timid = recogniser(calibration=Calibration(offset_logit=-7))
    before = predict_photo(timid, other, SIZE).frame_mask
    timid.add_support(labelled, np.where(dive.mask(20), 1, UNLABELLED).astype(np.uint8))
    after = predict_photo(timid, other, SIZE).frame_mask
    assert overlap(before.mask, dive.mask(80)) < 0.3
    assert overlap(after.mask, dive.mask(80)) > 0.5


def test_a_frame_whose_coral_the_model_cannot_see_does_not_hide_the_coral_that_it_can(dive, two_views):
    labelled, other = two_views
    blind_logits = labelled.logits.clone()
    blind_logits[:, 0] = -5
    taught = recogniser()
    taught.add_support(replace(labelled, logits=blind_logits), np.roll(dive.mask(20), 300, 1))
    assert overlap(predict_photo(taught, other, SIZE).frame_mask.mask, dive.mask(80)) > 0.4


def test_a_few_marked_colonies_do_not_flood_the_rest(dive, two_views):
    labels = np.where(dive.mask(20), 1, UNLABELLED).astype(np.uint8)
    labels[:, 320:] = UNLABELLED
    taught = recogniser()
    taught.add_support(two_views[0], labels)
    assert overlap(predict_photo(taught, two_views[1], SIZE).frame_mask.mask, dive.mask(80)) > 0.8


def test_a_model_is_shifted_only_by_the_calibration_in_its_own_card(two_views):
    encoded = two_views[0]
    size = size_of(encoded.too_dark)
    plain_scores, shifted_scores = (
        recogniser(calibration=calibration).predict(encoded, size).scores[..., 0]
        for calibration in (Calibration(), Calibration(offset_logit=2))
    )
    assert overlap(plain_scores > 0, encoded.logits[0, 0].cpu().numpy() > 0) > 0.9
    assert np.mean(shifted_scores > 0) > np.mean(plain_scores > 0)


def test_both_built_in_models_give_the_same_coral_cover(dive, plain):
    benthic = segment(dive.rgb(50), "benthic")
    coral_ids = [each.id for each in Model.load("benthic").card.classes if each.coral]
    assert np.array_equal(np.isin(benthic.mask, coral_ids), plain.mask > 0)
    assert benthic.doubt == plain.doubt


@pytest.mark.parametrize("coral_logit", [6.0, -6.0], ids=["colony", "rock"])
def test_what_lies_on_a_far_wall_is_cut_with_it_and_what_stands_against_water_is_not(coral_logit):
    logits = torch.full((1, 2, 180, 320), -6.0)
    logits[0, 1, 110:] = 6
    island = np.s_[30:55, 140:180]
    logits[0, 0][island] = coral_logit
    logits[0, 1][island] = 6
    fish = np.s_[130:150, 40:80]
    logits[0, 1][fish] = -6
    out_of_range_share = torch.ones(1, 1, 180, 320)
    out_of_range_share[0, 0][fish] = 0
    wall = 0.1 * torch.randn(1, 3, 180, 320, generator=torch.Generator().manual_seed(0))
    water = wall * (logits[:, 1:] > 0)

    on_wall, in_water = (gate_by_range(logits, out_of_range_share, colour)[0, 1] > 0 for colour in (wall, water))
    assert not on_wall[:100].any()
    assert in_water[island].all()
    assert in_water[:100].sum() < 2 * in_water[island].sum()
    for seabed in (on_wall, in_water):
        assert seabed[120:, 100:].all()
        assert not seabed[fish].any()


def test_a_mask_of_some_species_does_not_make_rock_of_others_that_the_model_knows(shared):
    photos = [PhotoPicture(shared / "coralscapes" / "images" / f"{name}.jpg") for name in ("075", "106")]
    taught = recogniser()
    labelled, other = taught.encode(photos)
    before = predict_photo(taught, other, SIZE).frame_mask
    taught.add_support(labelled, predict_photo(taught, labelled, SIZE).frame_mask.mask)
    assert overlap(predict_photo(taught, other, SIZE).frame_mask.mask, before.mask) > 0.83
