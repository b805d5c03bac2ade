"""The audit page in a real browser, by keyboard."""

import json
import signal
from pathlib import Path

from helpers import command, page_url
from playwright.sync_api import expect

import streamvos
from streamvos.labelling.audit_routes import add_audit_page
from streamvos.labelling.audit_session import AuditPlan, open_audit
from streamvos.pipeline.survey_run import point_to_video
from streamvos.web.server import PageServer
from streamvos.workflows.demo.rendered_dive import RenderedDive

TEACHING = 6
RANDOM = 60


def as_a_background_job():
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def test_teach_then_audit_and_survive_a_kill(page, trip):
    folder = Path("results/full")
    dive = RenderedDive.steady(length_m=1.1, frames=40, seed=3, size=(320, 180))
    count = page.locator("#count")

    def stored_points():
        return json.loads((folder / "audit.json").read_bytes())["rounds"][-1]["points"]

    def answer(first, last, total):
        for number in range(first, last + 1):
            expect(count).to_have_text(f"{number} of {total}")
            point = stored_points()[number - 1]
            page.keyboard.press("1" if dive.mask(point["frame"])[point["y"], point["x"]] else "2")

    with command("audit", folder, "--teach", TEACHING, "--points", RANDOM, "--port", 0) as process:
        page.goto(page_url(process))
        expect(count).to_have_text(f"1 of {TEACHING}")
        page.shoot("audit-teaching")
        page.keyboard.press("s")
        answer(2, TEACHING, TEACHING)
        expect(page.locator("#change")).to_contain_text(str(TEACHING - 1))
        page.shoot("audit-changed")
        page.keyboard.press("Enter")
        expect(count).to_have_text(f"1 of {RANDOM}")
        described = page.request.get(f"{page.url}state").json()["points"][0]
        assert set(described) == {"id", "round", "x", "y", "label", "skipped"}
        page.keyboard.press("3")
        expect(count).to_have_text(f"2 of {RANDOM}")
        page.keyboard.press("Backspace")
        answer(1, 40, RANDOM)
        expect(count).to_have_text(f"41 of {RANDOM}")
        expect(page.locator("#margin")).to_contain_text(f"after all {RANDOM}")
        page.shoot("audit-random")

    with command("audit", folder, "--port", 0, preexec_fn=as_a_background_job) as process:
        page.goto(page_url(process))
        for key, number in (("ArrowLeft", 41), ("ArrowRight", 40)):
            expect(count).to_have_text(f"{number} of {RANDOM}")
            page.keyboard.press(key)
        answer(41, RANDOM, RANDOM)
        expect(count).to_have_text("Done")
        page.shoot("audit-result")
        page.reload()
        expect(count).to_have_text("Done")
        process.send_signal(signal.SIGINT)
        assert "from the audit" in process.communicate(timeout=60)[0]
        assert process.returncode == 0

    summary = streamvos.open(folder).summary
    confusion = summary["audit"]["confusion"]
    assert (summary["taught_points"], summary["audit"]["points"]) == (TEACHING - 1, RANDOM)
    assert (summary["cover_evidence"], summary["cover_basis"]) == ("audit", "area")
    assert sum(row["coral"] for row in confusion.values()) == sum(point["label"] for point in stored_points())
    assert confusion["coral"]["coral"] + confusion["other seabed"]["other seabed"] >= 0.75 * RANDOM


def test_a_point_that_cannot_be_shown_cannot_be_answered(page, trip, monkeypatch):
    monkeypatch.setattr("streamvos.labelling.audit_pictures.FramePictures.prefetch", lambda *_: None)
    point_to_video("results/flat", [Path("day 1/survey.mp4")])
    with open_audit(Path("results/flat"), AuditPlan(points=30, teach=0)) as session:
        Path("day 1/survey.mp4").unlink()
        add_audit_page((site := PageServer(port=0)).app, session)
        with site:
            page.goto(site.url)
            expect(page.locator("#problem")).to_contain_text("cannot be shown")
            expect(page.locator("#choices button:disabled")).to_have_count(3)
