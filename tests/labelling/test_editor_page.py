"""The labelling page in a browser: no edit is lost, or saved anywhere but where it was made."""

import shutil

import numpy as np
from editor_tab import saved_labels, with_box
from helpers import edit_series, snapshot, wait_for, write_file
from PIL import Image
from playwright.sync_api import expect
from random_editing import CLASSES, WEIGHTS, RandomEditing

from streamvos.core.classes import UNLABELLED
from streamvos.formats.class_list import ClassList
from streamvos.formats.masks.user_masks import UserMasks

SIZE = (320, 180)
BLANK = np.zeros(SIZE[::-1], np.uint8)
BOX, OTHER_BOX = (20, 30, 90, 80), (200, 100, 260, 150)


def assert_saved(label, expected):
    saved = saved_labels(label.folder)
    assert saved.keys() == expected.keys()
    assert all(np.array_equal(saved[frame], expected[frame]) for frame in saved)


def classes_of(label):
    return [(c.name, c.coral) for c in ClassList.load(label.folder / "classes.json").classes]


def test_random_edits_undos_steps_reloads_tabs_and_restarts_save_what_a_simple_model_does(label, page, second_page):
    write_file(label.folder / "classes.json", CLASSES)
    label.start()
    counts = RandomEditing((page, second_page), label.url, SIZE, label.folder, label.start, seed=12).run(30)
    assert all(counts[name] for name in (*WEIGHTS, "refused"))


def test_a_stroke_among_another_tools_colours_changes_nothing_else(label, page):
    write_file(label.folder / "classes.json", '{"classes": [{"name": "coral", "includes": ["Porit"]}, "sponge"]}')
    colours = np.array([(0, 0, 0), (255, 0, 0), (0, 0, 255)], np.uint8)
    both, sponge = with_box(with_box(BLANK, BOX, 1), OTHER_BOX, 2), with_box(BLANK, BOX, 2)
    for frame, labels in ((0, both), (3, sponge)):
        Image.fromarray(colours[labels]).save(label.folder / f"{frame:05d}.png")
    theirs = snapshot(label.folder)
    tab = label.start().open(page)
    tab.lasso((100, 10, 120, 20))
    tab.settle()
    assert_saved(label, {0: with_box(both, (100, 10, 120, 20), 1), 3: sponge})
    assert np.array_equal(UserMasks(label.folder, SIZE)[3], sponge)
    assert ClassList.load(label.folder / "classes.json").id_of("Porit") == 1
    assert snapshot(label.folder / "originals") == theirs


def test_a_label_can_be_removed_and_brought_back_after_a_restart(label, page):
    tab = label.start().open(page)
    tab.press("x", "ArrowRight", "x")
    tab.lasso(BOX)
    expect(page.locator("#labelled button")).to_have_text(["0", "1"])
    tab.settle(1)
    label.start()
    tab.reload(frame=1)
    tab.press("Delete")
    expect(tab.status).to_contain_text("proposal")
    expect(page.locator("#labelled button")).to_have_text(["0"])
    assert_saved(label, {0: BLANK})
    label.start()
    tab.press("Control+z", "z", "Control+Shift+z")
    tab.settle(1)
    assert_saved(label, {0: BLANK, 1: with_box(BLANK, BOX, 1)})
    page.click("#labelled button")
    tab.settle(0)


def test_typing_fires_no_shortcut_and_classes_can_be_added_recoloured_and_removed(label, page):
    write_file(label.folder / "classes.json", '{"classes": ["hard coral", "sponge", "algae"]}')
    tab = label.start().open(page)
    names = page.locator("#classes .name")
    names.nth(0).fill("Porites")
    names.nth(1).click()
    tab.press("Control+a")
    page.keyboard.type("Xestospongia", delay=20)
    tab.press("Tab", "x", "p")
    names.nth(2).fill("Acropora")
    page.locator("#classes [type=checkbox]").nth(2).click()
    page.fill("#new-class input", "Tape")
    tab.press("Enter", "x", "p", " ")
    page.click("#is-coral [value=no]")
    expect(names).to_have_count(4)
    assert classes_of(label) == [("Porites", True), ("Xestospongia", False), ("Acropora", True), ("Tape", False)]
    assert (saved_labels(label.folder), label.session.proposals.latest) == ({}, None)

    names.nth(3).fill(" ")
    tab.press("Enter")
    expect(tab.problem).to_have_text("Your change was not saved. A class needs a name.")
    page.locator("#classes [type=color]").nth(2).fill("#00ff88")
    page.locator("#classes .use").nth(1).click()
    tab.lasso((0, 0, 319, 179), button="right")
    tab.lasso(BOX)
    tab.press("3")
    tab.lasso(OTHER_BOX)
    page.locator("#classes .remove").nth(1).click()
    page.select_option("#heir", "not sure")
    page.click("#remove-class [value=yes]")
    expect(names).to_have_count(3)
    assert_saved(label, {0: with_box(with_box(BLANK, BOX, UNLABELLED), OTHER_BOX, 2)})
    expect(page.locator("#classes .use").nth(1)).to_have_css("border-left-color", "rgb(0, 255, 136)")
    expect(page.locator("#classes .use").nth(1)).to_have_attribute("aria-pressed", "true")
    tab.press("z")
    tab.settle()
    assert_saved(label, {0: with_box(BLANK, BOX, UNLABELLED)})


def test_a_tab_that_is_behind_changes_nothing(label, page, second_page, tmp_path):
    tab, old_tab = label.start().open(page), label.open(second_page)
    old_tab.sleep()
    page.fill("#new-class input", "sponge")
    tab.press("Enter")
    page.click("#is-coral [value=no]")
    expect(page.locator("#classes li")).to_have_count(2)
    second_page.fill("#classes .name", "algae")
    old_tab.press("Enter")
    old_tab.wake()
    expect(old_tab.problem).to_contain_text("The classes had changed")
    assert classes_of(label) == [("coral", True), ("sponge", False)]

    label.start(shutil.copy(label.video, tmp_path / "next.mp4"))
    tab.lasso(BOX)
    expect(tab.problem).to_contain_text("another video")
    tab.settle()
    assert not (tmp_path / "next.masks").exists()
    assert_saved(label, {})


def test_a_stroke_belongs_to_the_frame_on_which_it_began(label, page):
    tab = label.start().open(page)
    tab.sleep()  # so that frame 1 is yet to come
    tab.press("ArrowRight", "u")
    tab.drag((50, 50), (60, 50))
    tab.wake()
    tab.drag((200, 100), (210, 100), release=False)
    tab.press("ArrowRight")
    page.mouse.up()
    tab.settle(2)
    ((frame, labels),) = saved_labels(label.folder).items()
    assert (frame, labels[50, 55], labels[100, 205]) == (1, UNLABELLED, UNLABELLED)


def layer_alpha_at(tab, pixel):
    x, y = tab.on_screen(pixel)[0]
    script = """(layer, [x, y]) => {
        const box = layer.getBoundingClientRect();
        return layer.getContext("2d").getImageData(x - box.x, y - box.y, 1, 1).data[3];
    }"""
    return tab.page.locator("#layer").evaluate(script, [x, y])


def test_wheel_trackpad_and_keys_zoom_and_pan_down_to_single_pixels(label, page):
    tab = label.start().open(page)
    fitted, before = tab.view(), tab.on_screen((100, 60))
    tab.zoom_at((100, 60), notches=4)
    assert np.allclose(tab.view()[2:], 4 * fitted[2:])
    assert np.allclose(tab.on_screen((100, 60))[0][0], before[0][0], atol=4)
    zoomed = tab.view()
    page.wait_for_timeout(250)
    page.mouse.wheel(12, 8)
    assert np.allclose(tab.view() - zoomed, (-12, -8, 0, 0))
    page.keyboard.down(" ")
    tab.drag((100, 60), (105, 60))
    page.keyboard.up(" ")
    assert np.allclose(tab.view()[0] - zoomed[0], 5 * zoomed[2] / SIZE[0] - 12)

    tab.press("x", *"[[[[[[")
    expect(page.locator("#width-px")).to_have_text("1 px")
    tab.drag((100, 60))
    tab.drag((102, 58), (102, 63))
    tab.settle()
    assert_saved(label, {0: with_box(with_box(BLANK, (100, 60, 100, 60), 1), (102, 58, 102, 63), 1)})
    assert (layer_alpha_at(tab, (100, 60)) > 0, layer_alpha_at(tab, (101, 60))) == (True, 0)
    tab.press("t")
    assert layer_alpha_at(tab, (100, 60)) == 0
    left = tab.view()[0]
    tab.press("d")
    assert tab.view()[0] < left
    tab.press("+", "-", "v")
    assert np.allclose(tab.view(), fitted)


def test_two_fingers_zoom_and_paint_nothing(label, page):
    tab = label.start().open(page)
    fitted, touch = tab.view(), page.context.new_cdp_session(page)
    for kind, xs in (("touchStart", [400]), ("touchStart", [400, 500]), ("touchMove", [300, 600]), ("touchEnd", [])):
        points = [{"x": x, "y": 300, "id": finger} for finger, x in enumerate(xs)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert np.allclose(tab.view()[2:], 3 * fitted[2:])
    tab.settle()
    assert_saved(label, {})


def test_the_curve_omits_trim_and_damage_follows_a_correction_and_outlasts_a_stop(label, page):
    proposals = label.start(start=0.04, skip=["0.12-0.16"]).session.proposals
    proposals.start()
    wait_for(lambda: not proposals.latest.running)
    edit_series(proposals.latest.folder.path, damaged=[True, False, False, False])
    tab = label.open(page, frame=1)
    expect(page.locator("#cover")).to_contain_text("damaged")
    tab.press("ArrowLeft", "ArrowRight", "ArrowRight")
    tab.settle(4)
    expect(page.locator("#cover")).to_contain_text("%")
    before = page.request.get(f"{label.url}state").json()["curve"]
    assert [frame for frame, cover in before["points"] if cover is not None and cover < 80] == [2, 4, 5]

    tab.lasso((0, 0, 319, 179))
    expect(page.locator("#cover")).to_have_text("Cover here: 100.0%")
    expect(page.locator("#progress")).to_contain_text("out of date")
    tab.press("ArrowRight")
    expect(page.locator("#cover")).to_contain_text("Cover here: 9")
    assert label.session.canvas(5).state().labels.mean() > 0.9
    for _ in range(2):
        proposals.start()
        proposals.stop()
    tab.press(",", "Delete")
    expect(page.locator("#progress")).to_have_text("")
    tab.settle(4)
    assert page.request.get(f"{label.url}state").json()["curve"] == before
