import json

import numpy as np
from helpers import overlap
from PIL import Image

from streamvos import Propagator
from streamvos.core.devices import choose_device
from streamvos.formats.datasets.dataset import LabelledImage
from streamvos.learn.coral import ROLES, fit_model, read_photos, sample_folds
from streamvos.models.encoder import Encoder


def test_a_model_trained_by_the_built_in_recipe_learns_and_loads(dive, tmp_path):
    ids = np.array([list(ROLES).index(name) for name in ("sand", "massive", "branching")], np.uint8)
    photos = [LabelledImage(dive.rgb(frame), ids[dive.forms(frame)]) for frame in range(0, 50, 10)]
    encoder = Encoder(choose_device())
    samples = [sample for fold in sample_folds(photos, encoder, rounds=4) for sample in fold]
    fit_model(samples, encoder, steps=40).save(tmp_path / "model.safetensors")
    mask = Propagator(tmp_path / "model.safetensors", "fast").push(dive.rgb(90)).final[0].mask
    assert overlap(mask, dive.mask(90)) > 0.7


def test_coral_classes_are_the_data_sets_live_coral(shared):
    folder = shared / "coralscapes"
    live = json.loads((folder / "classes.json").read_bytes())["live_coral_ids"]
    coral = [index for index, role in enumerate(ROLES.values()) if role.name == "CORAL"]
    for photo, path in zip(read_photos(folder), sorted((folder / "labels").iterdir()), strict=True):
        ids = np.asarray(Image.open(path))
        assert np.array_equal(np.isin(photo.labels, coral), np.isin(ids, live))
        assert np.array_equal(photo.labels == 255, ids == 0)
