"""Each layout holds the same two images, and must give the same labels."""

import base64
import io
import json

import cv2
import numpy as np
import pytest
from helpers import encode
from PIL import Image
from pycocotools import mask as coco_mask

from streamvos import InputError
from streamvos.formats.annotations.imageclef import read_ground_truth
from streamvos.formats.class_list import ClassList, write_class_list
from streamvos.formats.datasets.reader import read_dataset
from streamvos.formats.masks.mask_image import write_mask
from streamvos.formats.masks.user_masks import UserMasks

RGB = np.full((180, 320, 3), 120, np.uint8)
NAMES = ("c_hard_coral_boulder", "c_sponge")
RINGS = ([20, 20, 200, 20, 200, 160, 20, 160], [60, 60, 120, 60, 120, 110, 60, 110])
LABELS = np.zeros((180, 320), np.uint8)
LABELS[20:160, 20:200], LABELS[60:110, 60:120] = 1, 2
POINTS = {(30, 30): "Porit", (90, 80): "Sponge", (250, 90): "Sand", (280, 20): "TWS"}


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, "utf-8", newline="")
    elif content.ndim == 3:
        Image.fromarray(content).save(path)
    else:
        write_mask(path, content)


def labelme(shapes=None):
    polygons = [{"label": n, "points": np.reshape(r, (-1, 2)).tolist()} for n, r in zip(NAMES, RINGS, strict=True)]
    return json.dumps({"imageWidth": 320, "imageHeight": 180, "shapes": shapes or polygons[::-1]})


def coco(names, outlines=None):
    outlines = outlines or [[ring] for ring in RINGS]
    return json.dumps(
        {
            "images": [{"id": n, "file_name": f"D:\\dive\\{n}.jpg", "width": 320, "height": 180} for n in names],
            "categories": [{"id": 7 + i, "name": name} for i, name in enumerate(NAMES)],
            "annotations": [
                {"image_id": n, "category_id": 7 + i, "segmentation": o} for n in names for i, o in enumerate(outlines)
            ],
        }
    )


def write_layout(root, kind):
    for name in "ab":
        files = {
            "davis": (f"JPEGImages/480p/{name}/00000.jpg", f"Annotations/480p/{name}/00000.png"),
            "coralvos": (f"images/{name}/00006.jpg", f"masks/{name}/00006.png"),
            "split": (
                f"{'val' if name == 'b' else 'train'}/images/{name}.JPG",
                f"{'val' if name == 'b' else 'train'}/masks/{name}.png",
            ),
            "folders": (f"images/{name}.jpg", f"masks/{name}_mask.png"),
            "videos": (None, f"{name}.masks/00001.png"),
        }.get(kind, (f"photos/{name}.jpg", None))
        for file, content in zip(files, (RGB, LABELS), strict=True):
            if file:
                write_file(root / file, content)
        if kind == "videos":
            encode(root / f"{name}.mp4", [RGB] * 3)
            write_class_list(root / f"{name}.masks", ClassList.from_entries(list(NAMES), "").classes)
        if kind == "labelme":
            write_file(root / "photos" / f"{name}.json", labelme())
    if kind == "davis":
        write_file(root / "ImageSets/2017/val.txt", "b\r\n")
    if kind == "coralvos":
        write_file(root / "images/a/00007.jpg", RGB)
    if kind == "coco":
        write_file(root / "instances.json", coco("ab"))
    if kind == "imageclef":
        rows = [
            f"{i} {s} {n} 1 {' '.join(map(str, r))}"
            for i in "ab"
            for s, (n, r) in enumerate(zip(NAMES, RINGS, strict=True))
        ]
        write_file(
            root / "truth.csv", "\r\n".join([*rows, "a 9 c_sponge 1 0 0 300 170", "b 9 c_sponge 1 -5 -5 -5 -5 -9 400"])
        )


@pytest.mark.parametrize("kind", ["davis", "coralvos", "split", "folders", "videos", "labelme", "coco", "imageclef"])
def test_every_layout_of_masks_or_outlines_gives_the_same_labels(tmp_path, kind):
    write_layout(tmp_path, kind)
    dataset = read_dataset(tmp_path)
    assert [(group.name[-1], group.count) for group in dataset.groups] == [("a", 1), ("b", 1)]
    assert [name[-1] for name in dataset.validation] == (["b"] if kind in ("davis", "split") else [])
    named = kind in ("videos", "labelme", "coco", "imageclef")
    used = [c for c in dataset.classes if c.name in NAMES or not named]
    assert [c.coral for c in used] == [True, not named]
    for group in dataset.groups:
        assert np.mean(next(group.read([0])).labels != np.array([0, *(c.id for c in used)])[LABELS]) < 0.01


def write_points(root, kind):
    write_file(root / "photos" / "Reef 1.JPG", RGB)
    if kind == "cpce":
        lines = [
            r'"C:\codes.txt","E:\Mar\xeda\reef 1.jpg",3840,2160,900,500',
            "0,2160.5",
            "3840,2160",
            "3840,0",
            "0,0",
            "5",
        ]
        lines += [*(f"{12 * x},{12 * y}" for x, y in POINTS), "5,5"]
        lines += [*(f'"{n}","{code}","Notes",""' for n, code in enumerate([*POINTS.values(), ""], 1)), '" "']
        (root / "other name.cpc").write_bytes("\r\n".join(lines).replace(r"\xed", "í").encode("cp1252"))
    else:
        rows = [f"Reef 1.JPG,x,{y},{x},{code.replace('TWS', 'Off')},ana" for (x, y), code in POINTS.items()]
        write_file(
            root / "annotations.csv",
            "\n".join([f"Name,Aux1,Row,Column,{kind},Annotator", *rows, "Reef 1.JPG,x,5,5,Porit,robot"]),
        )
        write_file(
            root / "labelset.csv",
            "Label ID,Short Code,Functional Group\n1,Porit,Hard coral\n2,Sponge,Other Invertebrates\n",
        )


@pytest.mark.parametrize("kind", ["Label code", "Label", "cpce"])
def test_point_counts_become_sparse_masks(tmp_path, kind):
    write_points(tmp_path, kind)
    class_list = (
        ClassList.from_entries([{"name": "Porit", "coral": True}, "Sand", "Sponge"], "") if kind == "cpce" else None
    )
    dataset = read_dataset(tmp_path, class_list)
    assert [(c.name, c.coral) for c in dataset.classes] == [("Porit", True), ("Sand", False), ("Sponge", False)]
    labels = next(dataset.groups[0].read([0])).labels
    assert [labels[y, x] for x, y in [*POINTS, (5, 5)]] == [1, 3, 2, 255, 255]


def test_a_resized_photo_or_a_missing_one_is_named(tmp_path):
    write_points(tmp_path, "Label")
    write_file(tmp_path / "photos" / "Reef 1.JPG", RGB[::2, ::2])
    with pytest.raises(InputError, match="not the size that was counted"):
        read_dataset(tmp_path)
    (tmp_path / "photos" / "Reef 1.JPG").unlink()
    with pytest.raises(InputError, match=r"Reef 1\.JPG, which is not under"):
        read_dataset(tmp_path)


def test_two_corners_are_a_box_only_in_a_file_of_boxes(tmp_path):
    write_file(tmp_path / "boxes.txt", "a 0 c_sponge 1 10 20 30 50\r\n")
    assert read_ground_truth(tmp_path / "boxes.txt")[0].regions[0].geometry().bounds == (10, 20, 30, 50)


def test_outlines_of_every_kind_are_masks_for_a_run(tmp_path):
    png = io.BytesIO()
    Image.new("L", (60, 50), 255).save(png, "PNG")
    shapes = [
        {"label": NAMES[0], "shape_type": "rectangle", "points": [[200, 160], [20, 20]]},
        {
            "label": NAMES[1],
            "shape_type": "mask",
            "points": [[60, 60], [119, 109]],
            "mask": base64.b64encode(png.getvalue()).decode(),
        },
        {"label": "tape", "shape_type": "line", "points": [[0, 0], [9, 9]]},
    ]
    coded = [coco_mask.encode(np.asfortranarray(mask, np.uint8)) for mask in (LABELS > 0, LABELS == 2)]
    files = {
        "one.json": labelme(),
        "shapes.json": labelme(shapes),
        "coco.json": coco(["frame"]),
        "runs.json": coco(["frame"], [each | {"counts": each["counts"].decode()} for each in coded]),
        "frames/00000.json": labelme(),
    }
    write_file(tmp_path / "frames" / "00000.jpg", RGB)
    for name, content in files.items():
        write_file(tmp_path / name, "\ufeff" + content)
        masks = UserMasks(tmp_path / name.split("/")[0], (640, 360))
        assert np.mean(masks[0] != cv2.resize(LABELS, (640, 360), interpolation=cv2.INTER_NEAREST)) < 0.01, name
        assert [(c.name, c.coral) for c in masks.classes] == list(zip(NAMES, (True, False), strict=True))
