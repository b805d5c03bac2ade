import json

import numpy as np
from helpers import overlap
from PIL import Image

from streamvos import Propagator
from streamvos.core.devices import choose_device
from streamvos.formats.datasets.dataset import LabelledImage
from streamvos.learn.built_in_data import (
    OUTPUT_INDEX,
    ROLES,
    TrainingPictures,
    read_coralscapes,
    read_koh_tao,
)
from streamvos.learn.coral import GROUPS, fit_model, sample_group
from streamvos.models.encoder import Encoder


def test_a_model_trained_by_the_built_in_recipe_learns_and_loads(dive, tmp_path):
    ids = np.array([list(ROLES).index(name) for name in ("sand", "massive", "branching")], np.uint8)
    photos = [LabelledImage(dive.rgb(frame), ids[dive.forms(frame)]) for frame in range(0, 50, 10)]
    ground = LabelledImage(dive.rgb(0).copy(), np.full(photos[0].labels.shape, OUTPUT_INDEX["rock"], np.uint8))
    ground.rgb[dive.mask(0) > 0] = 120
    pictures = TrainingPictures(photos, koh_tao=photos[1:2], grounds=[ground], fronds=[])
    encoder = Encoder(choose_device())
    groups = [group for group in GROUPS if group.fold < 2]
    samples = [sample for group in groups for sample in sample_group(pictures, group, encoder, share=0.02)]
    fit_model(samples, encoder, steps=40).save(tmp_path / "model.safetensors")
    mask = Propagator(tmp_path / "model.safetensors", "fast").push(dive.rgb(90)).final[0].mask
    assert overlap(mask, dive.mask(90)) > 0.7


def test_coral_classes_are_the_data_sets_live_coral(shared):
    folder = shared / "coralscapes"
    live = json.loads((folder / "classes.json").read_bytes())["live_coral_ids"]
    coral = [index for index, role in enumerate(ROLES.values()) if role.name == "CORAL"]
    for photo, path in zip(read_coralscapes(folder), sorted((folder / "labels").iterdir()), strict=True):
        ids = np.asarray(Image.open(path))
        assert np.array_equal(np.isin(photo.labels, coral), np.isin(ids, live))
        assert np.array_equal(photo.labels == 255, ids == 0)


def test_close_ups_are_read_as_live_coral_dead_coral_and_unknown(shared):
    labels = np.concatenate([photo.labels.ravel() for photo in read_koh_tao(shared / "sites" / "koh-tao")])
    assert set(np.unique(labels)) == {OUTPUT_INDEX["other coral"], OUTPUT_INDEX["dead coral"], 255}
