"""Point counts reach the right frame, pixel and class, and only a person's labels do."""

import json
import unicodedata

import numpy as np
import pytest
from helpers import encode
from PIL import Image, ImageOps

from streamvos import InputError
from streamvos.core.classes import NOT_SEABED, MaskClass
from streamvos.formats.annotations.point_counts import write_cpc
from streamvos.formats.class_list import ClassList
from streamvos.formats.points.exported import labels_digest
from streamvos.formats.points.photo_points import stored_pixels
from streamvos.formats.points.recording_points import read_recording_points
from streamvos.video.recording import Recording

HEADING = "Name,Row,Column,Label code,Annotator"


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "north T1.mp4"
    encode(path, [np.zeros((90, 160, 3), np.uint8)] * 3)
    return Recording([path])


def write_table(folder, *rows, heading=HEADING, name="points.csv"):
    (folder / name).write_text("\n".join([heading, *rows]), "utf-8")
    return folder / name


def read(path, recording, classes=None):
    return [(p.frame, p.x, p.y, p.label) for p in read_recording_points(path, recording, classes).points]


def test_coralnets_own_files_give_coral_without_the_machines_guesses(tmp_path, caplog):
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (200, 100)).save(tmp_path / "photos" / "a.jpg")
    write_table(tmp_path, "59,Acrop", "74,Porit", heading="Label ID,Short Code", name="labelset.csv")
    labels = ["Porit,Imported", "Acrop,ana", "Sand,ana", "Pocillopor,ana", "Off,ana", "Porit,Alleviate", "Porit,robot"]
    path = write_table(tmp_path, *(f"a.jpg,{row},150,{label}" for row, label in enumerate(labels)))
    recording = Recording([tmp_path / "photos"])
    with caplog.at_level("INFO"):
        assert read(path, recording) == [(0, 150, row, label) for row, label in enumerate([1, 1, 0, 1, NOT_SEABED])]
    assert ["Porit", "coral", "1"] in [line.split() for line in caplog.text.splitlines()]
    assert "2 of the 7 labels" in caplog.text
    write_table(tmp_path, "a.jpg,5,6,74", heading="Name,Row,Column,Label ID")
    assert read(path, recording) == [(0, 6, 5, 1)]


@pytest.mark.parametrize(
    ("heading", "row", "cause"),
    [
        (HEADING, "00001.jpg,5,2.000,Sand,ana", "no separators"),
        (HEADING, "00001.jpg,5,900,Sand,ana", "not the size that was counted"),
        (HEADING, "00001.jpg,5,5,Sand,robot", "no points that a person labelled"),
        (HEADING, "south_T1_000001.jpg,5,5,Sand,ana", "named like north_T1_000120.jpg"),
        (HEADING, "IMG_0001.jpg,5,5,Sand,ana", "none of its photos"),
        ("Name,Row,Column,Label ID", "00001.jpg,5,5,84", "labelset.csv"),
        ("Name,Row,Column,Label,Machine suggestion 1", "00001.jpg,5,5,Sand,Sand", "no Annotator column"),
    ],
)
def test_points_that_cannot_be_trusted_are_refused_with_the_cause(video, tmp_path, heading, row, cause):
    with pytest.raises(InputError, match=cause):
        read(write_table(tmp_path, row, heading=heading), video)


def test_exported_frames_are_found_in_either_tools_files_and_other_videos_are_left_out(video, tmp_path):
    rows = ["north_T1_000002.jpg,89,159,coral,a", "north_T1_000002.jpg,0,0,other,a", "north_T2_000001.jpg,1,1,coral,a"]
    rows.append("001.jpg,1,1,coral,a")
    expected = [(2, 159, 89, 1), (2, 0, 0, 0)]
    assert read(write_table(tmp_path, *rows), video) == expected
    positions = np.array([(159, 89), (0, 0)])
    write_cpc(tmp_path / "any.cpc", tmp_path / "north_T1_000002.jpg", (160, 90), positions, ["coral", "other"])
    assert read(tmp_path / "any.cpc", video) == expected


def test_a_counted_picture_beside_the_points_gives_their_scale_if_it_is_whole(video, tmp_path):
    path = write_table(tmp_path, "00001.jpg,40,100,Sand,ana")
    Image.new("RGB", (320, 180)).save(tmp_path / "00001.jpg")
    assert read(path, video) == [(1, 50, 20, 0)]
    Image.new("RGB", (180, 180)).save(tmp_path / "00001.jpg")
    with pytest.raises(InputError, match="different shape"):
        read(path, video)


def test_a_copy_of_a_count_is_read_once_and_a_different_one_is_refused(video, tmp_path):
    write_table(tmp_path, "00001.jpg,5,5,Sand,ana")
    write_table(tmp_path, "00001.jpg,5,5,Sand,ana", name="points (1).csv")
    assert len(read(tmp_path, video)) == 1
    write_table(tmp_path, "00001.jpg,5,5,Porit,ana", name="points (1).csv")
    with pytest.raises(InputError, match="Keep one"):
        read(tmp_path, video)


def test_the_models_own_exported_labels_are_no_truth_until_someone_corrects_them(video, tmp_path):
    digest = labels_digest(["other", "coral"])
    write_table(tmp_path, f"00001.jpg,{digest}", heading="image,model_labels", name="frames.csv")
    with pytest.raises(InputError, match="the model's own"):
        read(write_table(tmp_path, "00001.jpg,5,5,other,", "00001.jpg,6,6,coral,"), video)
    assert len(read(write_table(tmp_path, "00001.jpg,5,5,other,", "00001.jpg,6,6,other,"), video)) == 2


@pytest.mark.parametrize("orientation", range(1, 9))
def test_points_follow_a_photo_that_exif_turns_whatever_its_accents(tmp_path, orientation):
    (tmp_path / "photos").mkdir()
    photo = tmp_path / "photos" / unicodedata.normalize("NFD", "Baía 1.png")
    image = Image.new("RGB", (80, 40))
    image.putpixel((70, 5), (255, 255, 255))
    exif = Image.Exif()
    exif[0x0112] = orientation
    image.save(photo, exif=exif)
    recording = Recording([photo.parent])
    ((_, x, y, _),) = read(write_table(tmp_path, "BAÍA 1.JPG,5,70,Sand,ana"), recording)
    assert ImageOps.exif_transpose(Image.open(photo)).getpixel((x, y)) == (255, 255, 255)
    assert stored_pixels(photo, (np.array([(x, y)]) + 0.5) / recording.size)[1].tolist() == [[70, 5]]


def test_labels_take_the_classes_of_the_results_only_as_far_as_they_name_them(video, tmp_path):
    benthic = ClassList.load("benthic").classes
    path = write_table(tmp_path, "1.jpg,1,1,branching coral,a", "1.jpg,2,2,Sand,a", "1.jpg,3,3,other,a")
    found = read_recording_points(path, video, benthic)
    assert ([point.label for point in found.points], found.names_classes) == ([2, 8, 0], True)
    write_table(tmp_path, "1.jpg,1,1,Porit,a")
    found = read_recording_points(path, video, benthic)
    assert (benthic[found.points[0].label - 1].coral, found.names_classes) == (True, False)
    (tmp_path / "classes.json").write_text(json.dumps([{"name": "massive coral", "includes": ["Porit"]}]))
    found = read_recording_points(path, video, benthic)
    assert (found.points[0].label, found.names_classes, found.codes) == (1, True, {1: "Porit"})
    with pytest.raises(InputError, match="Make them agree"):
        read(path, video, [MaskClass(1, "coral"), MaskClass(2, "Porit", coral=False)])
