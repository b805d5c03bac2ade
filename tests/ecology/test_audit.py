"""Which stored answers judge which masks, on stores with chosen masks."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import answer_audit, attributes_for, edit_series, exact_mask

from streamvos.core.classes import CORAL, MaskClass
from streamvos.core.errors import InputError
from streamvos.core.json_records import write_record
from streamvos.core.points import LabelledPoint
from streamvos.ecology.audit import AuditFile, AuditPoint, Round, survey_digest, upgrade_audit
from streamvos.ecology.audit_outcome import audit_outcome
from streamvos.ecology.audit_population import Population
from streamvos.store.reader import MaskStore
from streamvos.store.results import open as open_results
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.writer import MaskWriter
from streamvos.video.recording import Recording

SIZE = (100, 50)


@pytest.fixture
def run(short_video, tmp_path):
    """Replaces the masks of one folder, as `run --overwrite` does. `columns` are the labels from left to right."""
    folder = ResultsFolder(tmp_path / "survey")

    def store_masks(columns, classes=CORAL, ignored=None, model=None, **changes):
        shutil.rmtree(folder.store, ignore_errors=True)
        folder.path.mkdir(exist_ok=True)
        attributes = attributes_for(Recording([short_video]), classes).with_ignored(ignored)
        attributes = attributes.updated(model=attributes.model.model_copy(update=model), **changes)
        labels = np.tile(np.repeat(np.uint8(columns), SIZE[0] // len(columns)), (SIZE[1], 1))
        with MaskWriter(folder, SIZE, attributes) as writer:
            for frame in range(6):
                writer.append(frame / 25, exact_mask(frame, labels, (0, 0.3, 0)))
        return MaskStore.open(folder.store)

    return store_masks


def outcome(store, basis="travel"):
    return audit_outcome(store, store.path.with_name("audit.json"), basis, store.model_folder)


def left_half(point):
    return point.x < 50


def test_points_crowd_at_outlines_and_their_weights_hold_for_other_masks(run):
    points = answer_audit(run([1, 0]).path.parent, 1500, left_half)
    at_outline = np.array([abs(point.x - 49.5) < 2 for point in points])
    assert at_outline.mean() > 0.06
    assert np.average(at_outline, weights=[point.weight for point in points]) == pytest.approx(0.04, abs=0.012)
    assert outcome(run([1, 0])).summary.cover_pct == 50
    assert outcome(run([0, 1, 1, 1])).summary.cover_pct == pytest.approx(50, abs=2.5)


def test_answers_of_not_seabed_give_no_cover(run):
    store = run([1, 0])
    answer_audit(store.path.parent, 60, lambda point: "not seabed")
    assert outcome(store).summary is None
    assert "0 answers on seabed" in outcome(store).warnings[0]


def test_answers_wait_while_coral_means_something_else(run):
    answer_audit(run([1, 0]).path.parent, 60, left_half)
    other = outcome(run([1, 0, 0, 0], model={"coral_means": "the class Porites"}))
    assert (other.summary, "--same-coral" in other.warnings[0]) == (None, True)
    assert outcome(run([1, 0])).summary.points == 60


@pytest.mark.parametrize(("columns", "labelled", "holds"), [([1, 0], [0, 3], True), ([1, 0, 0, 0], [0], False)])
def test_a_further_mask_keeps_the_meaning_of_coral_and_a_replaced_one_does_not(run, columns, labelled, holds):
    folder = run([1, 0], inputs={"masks": "first"}).path.parent
    edit_series(folder, labelled=np.arange(6) == 0)
    answer_audit(folder, 60, left_half)
    run(columns, inputs={"masks": "second"})
    edit_series(folder, labelled=np.isin(np.arange(6), labelled))
    assert bool(outcome(MaskStore.open(folder / "masks.zarr")).summary) == holds


@pytest.mark.parametrize(
    ("columns", "coral_below_x", "holds"),
    [
        pytest.param(range(100), 40, True, id="added"),
        pytest.param(range(0, 100, 3), 40, True, id="thinned or ignored"),
        pytest.param(range(80), 41, True, id="touched up"),
        pytest.param(range(80), 50, False, id="another label is coral"),
        pytest.param(range(80, 100), 40, False, id="replaced"),
    ],
)
def test_points_keep_the_meaning_of_coral_while_they_agree(run, columns, coral_below_x, holds):
    first = [LabelledPoint(0, x, 1, int(x < 40)) for x in range(80)]
    answer_audit(run([1, 0], points=first).path.parent, 60, left_half)
    later = [LabelledPoint(0, x, 1, int(x < coral_below_x)) for x in columns]
    assert bool(outcome(run([1, 0], points=later)).summary) == holds


def test_answers_by_class_follow_a_change_in_which_classes_are_coral(run):
    classes = [MaskClass(1, "massive"), MaskClass(2, "fire")]
    answer_audit(run([1, 2, 0, 0], classes).path.parent, 200, lambda point: [1, 2, 2, 0][point.x // 25])
    without_fire = [classes[0], MaskClass(2, "fire", coral=False)]
    audit = outcome(run([1, 2, 0, 0], without_fire, model={"coral_means": "the class massive"})).summary
    assert audit.cover_pct == 25
    assert audit.class_pct == pytest.approx({"massive": 25, "fire": 50}, abs=7)


def test_a_new_ignore_takes_its_answers_out_and_lifting_it_asks_for_the_missing_ones(run):
    folder = run([1, 1, 0, 0]).path.parent
    answer_audit(folder, 200, left_half)
    ignoring = run([255, 1, 0, 0], ignored=np.tile(np.arange(100) < 25, (50, 1)))
    assert outcome(ignoring).summary.cover_pct == pytest.approx(100 / 3, abs=0.01)
    assert "--ignore" in outcome(ignoring).warnings[0]

    answer_audit(folder, 200, left_half)
    file = AuditFile.read(folder / "audit.json")
    for point in file.rounds[0].points:
        point.label = point.label if point.x >= 25 else None
    write_record(file, folder / "audit.json")
    assert outcome(ignoring).summary.points == 200
    lifted = outcome(run([1, 1, 0, 0]))
    assert (lifted.summary, "no longer ignored" in lifted.warnings[0]) == (None, True)


def test_no_answer_judges_a_model_that_learned_from_it(run):
    folder = run([1, 0]).path.parent
    points = answer_audit(folder, 60, left_half)
    taught = [LabelledPoint(*point.place, point.label) for point in points[:20]]
    assert outcome(run([1, 0], points=taught)).summary.points <= 40
    trained = outcome(run([1, 0], model={"audit_rounds": [AuditFile.read(folder / "audit.json").rounds[0].id]}))
    assert (trained.summary, "trained on 60" in trained.warnings[0]) == (None, True)


def test_a_count_that_taught_the_masks_stands_alone(run):
    store = run([1, 0])
    count = Round.begin("imported", store)
    count.points = [AuditPoint(frame=x % 6, x=x, y=x * 7 % 50, label=int(x < 50)) for x in range(100)]
    write_record(AuditFile(rounds=[count]), store.path.with_name("audit.json"))
    judging = outcome(store).summary
    alone = outcome(run([1, 0], points=count.labelled_points)).summary
    assert np.ptp(judging.ci95_pct) < 10 < 18 < np.ptp(alone.ci95_pct)
    assert (alone.cover_pct, alone.confusion) == (alone.points_alone_cover_pct, {})


def test_a_count_inside_a_quadrat_says_nothing_of_the_frame_around_it(run):
    store = run([255, 1, 1, 0, 0, 0, 0, 255, 255, 255])
    count = Round.begin("imported", store)
    places = np.random.default_rng(0).integers((0, 9, 0), (6, 70, 50), (1200, 3)).tolist()
    count.points = [AuditPoint(frame=frame, x=x, y=y, label=int(x < 30)) for frame, x, y in places]
    write_record(AuditFile(rounds=[count]), store.path.with_name("audit.json"))
    assert outcome(store).summary.cover_pct == pytest.approx(100 * 21 / 61, abs=1.5)
    assert "of that part" in outcome(store).warnings[0]


def test_answers_do_not_pass_to_photos_that_have_changed_their_order(run):
    answer_audit(run([1, 0], inputs={"video": "a, b"}).path.parent, 60, left_half)
    assert outcome(run([1, 0], inputs={"video": "b, a"})).summary is None


def test_format_1_is_tied_to_the_meaning_that_it_had_before_a_new_run(run):
    store = run([1, 0])
    folder = ResultsFolder(store.path.parent)
    points = [{"frame": 0, "x": x, "y": 9, "answer": "coral" if x < 50 else "other seabed"} for x in range(100)]
    folder.audit.write_text(json.dumps({"format_version": 1, "survey": survey_digest(store), "points": points}))
    before = outcome(store)
    upgrade_audit(folder)
    assert json.loads(folder.audit.read_bytes())["format_version"] == 2
    assert outcome(store) == before
    assert before.summary.points == 100
    assert outcome(run([1, 0], model={"coral_means": "sponges"})).summary is None


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "audit.json").write_text('{"format_version": 3, "rounds": []}')
    with pytest.raises(InputError, match="upgrade streamvos"):
        AuditFile.read(tmp_path / "audit.json")


def test_an_audit_is_on_the_headlines_basis_and_in_its_belt(cli, trip):
    folder = Path("results/full")
    whole = MaskStore.open(folder / "masks.zarr")
    assert cli("report", folder, "--belt-width", 0.15).exit_code == 0
    reading = open_results(folder).summary
    belt = MaskStore.open(folder / "masks.zarr")
    assert abs(reading["cover_by_area_pct"] - reading["cover_by_travel_pct"]) > 3
    labels = {frame: belt.labels(frame) for frame in belt.frames}

    for drawn_on in (Population(whole), Population.on_basis(whole, "area"), Population.on_basis(belt, "area")):
        round_ = drawn_on.draw(600, np.random.default_rng(0))
        for point in round_.points:
            point.label = int(labels[point.frame][point.y, point.x])
        write_record(AuditFile(rounds=[round_]), folder / "audit.json")
        audit = outcome(belt, "area").summary
        assert (audit.cover_basis, audit.points_outside > 100) == ("area", drawn_on.belt_width_m is None)
        assert audit.cover_pct == pytest.approx(reading["cover_by_area_pct"], abs=1.5)
        assert audit.points_alone_cover_pct == pytest.approx(reading["cover_by_area_pct"], abs=12)
    wider = outcome(whole, "area")
    assert (wider.summary, "belt 0.15 m" in wider.warnings[0]) == (None, True)
