"""What counts as coral is stated, or plain from a name, and never guessed."""

import json

import numpy as np
import pytest
from PIL import Image

from streamvos import InputError
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets.reader import read_dataset
from streamvos.formats.label_classes import LabelSource, assign_classes
from streamvos.formats.label_names import LabelKind, label_kind
from streamvos.formats.masks.mask_image import write_mask
from streamvos.formats.masks.user_masks import UserMasks

NAMES = {
    LabelKind.CORAL: """Hard coral|Porites sp.|Porites lobata|HC|massive/meandering bleached|c_fire_coral_millepora|
        Non-Acropora|Non-Acropora branching|Porit|Pocillopor|Corals|other coral alive|non-bleached coral|CORAL_2|
        Porites rus|Porites astreoides|Acropora cervicornis|Pavona varians|Orbicella franksi""",
    LabelKind.OTHER: """DeadCoral|soft coral|coral rubble|non-coral|Hard Substrate|coralline algae|Sponges|Halimeda|
        Sea fan|Other|branching sponge|Dead coral with algae|Macroalgae|Other Invertebrates|Acropora dead""",
    LabelKind.NOT_SEABED: "TWS|Off|transect line|Fish|Tape, wand, shadow|water column|not seabed",
    LabelKind.UNCLEAR: """Ana|MA|DC|D_coral|Acropora_D|Turbinaria|Black coral|coral with algae|Encrusting|LABEL_3|7|
        珊瑚|corail mort|coral muerto|Porites not dead|Unknown|dark patch|Leptogorgia|
        Acropora scar|Porites mortality|Acropora overgrown|Pocillopora muerta|Acropora fragments|Porites debris|""",
}


@pytest.mark.parametrize("kind", NAMES)
def test_a_name_decides_only_where_it_is_beyond_doubt(kind):
    names = [name.strip() for name in NAMES[kind].split("|")]
    assert [name for name in names if label_kind(name) is not kind] == []


def assign(folder, labels, wanted=None, **fields):
    source = LabelSource("points.csv", dict.fromkeys(labels, 1), folder, ClassList.find_in(folder), **fields)
    class_list = assign_classes(source, wanted)
    return {label: class_list.kind_of(class_list.stated_id(label)) is LabelKind.CORAL for label in labels}


@pytest.mark.parametrize("wanted", [None, ClassList.load("coral")])
def test_unclear_names_stop_until_the_written_class_list_is_completed(tmp_path, wanted):
    labels = ["Ana", "Aga", "CCA", "Porit", "TWS"]
    with pytest.raises(InputError, match=r"live coral: 'Aga', 'Ana'\. Replace each null"):
        assign(tmp_path, labels, wanted)
    with pytest.raises(InputError, match="does not say whether these are live coral: 'Aga', 'Ana'"):
        assign(tmp_path, labels, wanted)
    path = tmp_path / "classes.json"
    confirmed = path.read_text().replace('"Aga", "coral": null', '"Aga", "coral": true').replace(": null", ": false")
    path.write_text(confirmed, "utf-16")
    assert assign(tmp_path, labels, wanted) == {"Ana": False, "Aga": True, "CCA": False, "Porit": True, "TWS": False}
    with pytest.raises(InputError, match=r"'Mdrsp'\. In .*classes\.json, add each"):
        assign(tmp_path, [*labels, "Mdrsp"], wanted)
    assert path.read_text("utf-16") == confirmed


def test_more_labels_than_classes_are_gathered(tmp_path):
    labels = [*(f"Porites {number}" for number in range(70)), "Sand", "Xyz"]
    with pytest.raises(InputError, match="Replace each null"):
        assign(tmp_path, labels)
    path = tmp_path / "classes.json"
    path.write_text(path.read_text().replace(": null", ": false"))
    assert sum(assign(tmp_path, labels).values()) == 70


def test_a_labelsets_groups_decide_unless_a_name_contradicts_them(tmp_path):
    groups = {"aga": "Hard coral", "ana": "Algae", "millepora": "Other Invertebrates"}
    assert assign(tmp_path, ["Aga", "Ana"], groups=groups) == {"Aga": True, "Ana": False}
    with pytest.raises(InputError, match="'Millepora'"):
        assign(tmp_path, ["Millepora"], groups=groups)


def test_a_class_list_must_fit_the_labels(tmp_path):
    def listed(includes, **rest):
        return ClassList.from_document({"classes": [{"name": "hard coral", "includes": includes}], **rest}, "mine")

    for is_whole in (True, False):
        with pytest.raises(InputError, match="'Acorp' matches no label"):
            assign(tmp_path, ["Porit", "Acrop"], listed(["Porit", "Acorp"]), is_whole=is_whole)
    with pytest.raises(InputError, match="no class gathers 'Acrop'"):
        assign(tmp_path, ["Porit", "Acrop"], listed(["Porit"]))
    assert assign(tmp_path, ["Porit", "Ana"], listed(["Porit"], background=["*"])) == {"Porit": True, "Ana": False}
    assert assign(tmp_path, ["Porit"], listed(["Porit", "Acrop"])) == {"Porit": True}  # one file of a season's


def test_merging_numbered_masks_into_coral_keeps_their_other_classes_out(tmp_path):
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    Image.new("RGB", (3, 1)).save(tmp_path / "images" / "a.png")
    write_mask(tmp_path / "masks" / "a.png", np.array([[1, 2, 3]], np.uint8))
    (tmp_path / "classes.json").write_text(json.dumps(["sponge", {"name": "Aga", "coral": True}, "Porites"]))
    (group,) = read_dataset(tmp_path, ClassList.load("coral")).groups
    assert next(group.read([0])).labels.tolist() == [[0, 1, 1]]


def test_labelme_names_and_oriented_rectangles_give_the_right_cover(tmp_path):
    def shape(label, kind, left, right):
        return {"label": label, "shape_type": kind, "points": [[left, 0], [right, 0], [right, 360], [left, 360]]}

    shapes = [
        shape("Acropora", "polygon", 0, 192),
        shape("Non-Acropora", "oriented_rectangle", 448, 640),
        shape("Halimeda", "polygon", 256, 384),
    ]
    path = tmp_path / "frame.json"
    path.write_text(json.dumps({"imageWidth": 640, "imageHeight": 360, "shapes": shapes}))
    masks = UserMasks(path, (640, 360))
    shares = {(c.name, c.coral): round(np.mean(masks[0] == c.id), 2) for c in masks.classes}
    assert shares == {("Acropora", True): 0.3, ("Halimeda", False): 0.2, ("Non-Acropora", True): 0.3}
    path.write_text(path.read_text().replace("oriented_rectangle", "blob"))
    with pytest.raises(InputError, match="blob"):
        UserMasks(path, (640, 360))


def test_a_class_list_has_a_size_limit(tmp_path):
    (tmp_path / "classes.json").write_text('["coral"]' + " " * 2_000_000)
    with pytest.raises(InputError, match="limit"):
        ClassList.find_in(tmp_path)
