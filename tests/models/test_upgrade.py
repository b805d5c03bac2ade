"""Model files of every released format load, and those of a later one say what to do."""

import json

import pytest
import torch
from pydantic import ValidationError
from safetensors.torch import load_file, save_file

from streamvos.core.classes import CORAL, MaskClass
from streamvos.core.errors import InputError
from streamvos.models.card import FORMAT_VERSION, Calibration, ModelCard
from streamvos.models.decoder import Decoder
from streamvos.models.model import Model
from streamvos.models.weight_files import BACKBONES, weight_digests

FORMAT_1_CARD = (
    '{"format_version":1,"name":"coral","roles":{"sand":0,"rubble":0,"rock":0,"algae":0,"dead coral":0,"other life":0,'
    '"crevice":0,"massive":1,"branching":1,"plating":1,"other coral":1,"far":2,"dark":2,"fish":2,"gear":2,"text":2},'
    '"coral_means":"live hard coral, bleached or not, and fire coral","credit":"Trained on frames of Coralscapes '
    "(Sauder, Domazetoski, Banc-Prandi, Perna, Meibom and Tuia; arXiv 2503.20000), labelled by its authors' team. "
    'The data set is Apache-2.0; the frames came from its CC BY-SA 4.0 web page.",'
    '"familiar_similarity":0.7548742294311523}'
)
"""The first release's built-in model's, byte for byte."""

FORMAT_2_CARD = (
    '{"format_version":2,"kind":"decoder","name":"reef","roles":{"background":0,"1 massive coral":1,'
    '"2 branching coral":1,"3 sand":0,"not seabed":2},"classes":[{"id":1,"name":"massive coral","coral":true,'
    '"bleached":false},{"id":2,"name":"branching coral","coral":true,"bleached":false},{"id":3,"name":"sand",'
    '"coral":false,"bleached":false}],"class_ids":[0,1,2,3,0],"knows_seabed":false,'
    '"coral_means":"the classes massive coral, branching coral",'
    '"credit":"Fine-tuned on the user\'s videos with masks.",'
    '"familiar_similarity":0.6358937621116638,'
    '"learned_from":["7e73369b311ab53e463e583c4a7cbc66386f3f3e7f3c6d5566d166b164a336a3"]}'
)
"""From `streamvos train` in 0.2.0, with a shorter credit and one hash."""


def write_model(path, card):
    save_file(load_file(BACKBONES["DINOv2-S"].coral_model), path, {"streamvos": card})
    return path


def test_a_format_1_model_loads_as_a_decoder_of_one_class_and_saves_in_the_current_format(tmp_path):
    model = Model.load(write_model(tmp_path / "old", FORMAT_1_CARD))
    card = model.card
    assert (card.format_version, card.kind, card.classes, card.knows_seabed) == (FORMAT_VERSION, "decoder", CORAL, True)
    stored = json.loads(FORMAT_1_CARD) | {"format_version": FORMAT_VERSION}
    assert card.model_dump(mode="json", include=set(stored)) == stored
    model.save(tmp_path / "new")
    assert Model.load(tmp_path / "new").card == card


def test_a_format_2_card_keeps_its_fields_and_its_backbone_and_gets_no_calibration(tmp_path):
    tensors = Decoder(list(json.loads(FORMAT_2_CARD)["roles"].values()), 384).state_dict()
    save_file(tensors | {"prototypes": torch.zeros(2, 384)}, tmp_path / "model", {"streamvos": FORMAT_2_CARD})
    card = Model.load(tmp_path / "model").card
    assert card.classes[2] == MaskClass(3, "sand", coral=False)
    stored = json.loads(FORMAT_2_CARD) | {"format_version": FORMAT_VERSION}
    assert card.model_dump(mode="json", include=set(stored)) == stored
    assert (card.backbone, card.calibration) == ("DINOv2-S", Calibration())
    assert BACKBONES["DINOv2-S"].source.repository in weight_digests(str(tmp_path / "model"))


def test_the_card_itself_accepts_only_the_current_format():
    with pytest.raises(ValidationError, match="format_version"):
        ModelCard.model_validate_json(FORMAT_1_CARD)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    path = write_model(tmp_path / "future", json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match=rf"future: has model format {FORMAT_VERSION + 1}.*Upgrade streamvos"):
        Model.load(path)


@pytest.mark.parametrize("card", ["", "[]", "null", "{}", '{"format_version": 1}', '{"format_version": "3"}'])
def test_a_damaged_card_is_refused(tmp_path, card):
    with pytest.raises(InputError, match="is not a model"):
        Model.load(write_model(tmp_path / "damaged", card))
