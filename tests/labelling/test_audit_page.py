import json
import shutil
import signal

from helpers import command, page_url, wait_for
from playwright.sync_api import expect

import streamvos
from streamvos.labelling.audit_routes import add_audit_page
from streamvos.labelling.audit_session import AuditSession
from streamvos.web.server import PageServer


def as_a_background_job():
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def test_an_audit_hides_the_models_answer_and_reaches_the_report(page, results, dive, tmp_path):
    folder = shutil.copytree(results.path, tmp_path / "results")
    with command("audit", folder, "--points", 40, "--port", 0, preexec_fn=as_a_background_job) as process:
        page.goto(page_url(process))
        assert {key for point in page.request.get(f"{page.url}state").json()["points"] for key in point} == {
            "x",
            "y",
            "answer",
        }
        expect(page.locator("#count")).to_have_text("1 of 40")
        page.keyboard.press("3")
        expect(page.locator("#count")).to_have_text("2 of 40")
        page.shoot("audit")
        page.keyboard.press("Backspace")
        points = json.loads((folder / "audit.json").read_bytes())["points"]
        truth = [int(dive.mask(point["frame"])[point["y"], point["x"]]) for point in points]
        for number, is_coral in enumerate(truth, 1):
            expect(page.locator("#count")).to_have_text(f"{number} of 40")
            page.keyboard.press("1" if is_coral else "2")
        expect(page.locator("#result")).to_contain_text("from 40 points")
        process.send_signal(signal.SIGINT)
        assert "from the audit" in process.communicate(timeout=60)[0]
    audit = wait_for(lambda: streamvos.open(folder).summary["audit"])
    assert sum(row["coral"] for row in audit["confusion"].values()) == sum(truth)
    assert audit["confusion"]["coral"]["coral"] + audit["confusion"]["other seabed"]["other seabed"] >= 35
    page.goto((folder / "report.html").as_uri())
    expect(page.locator("#interval")).to_contain_text("from the audit")
    page.shoot("audit-report")


def test_an_audit_point_looks_the_same_whichever_way_it_is_reached_and_needs_its_picture(page, short_video, tmp_path):
    video = shutil.copy(short_video, tmp_path / "dive.mp4")
    session = AuditSession(streamvos.run(video, out=tmp_path / "out", no_3d=True, preset="fast").path, 30)
    in_one_pass = wait_for(lambda: len(session._pictures) == 30 and dict(session._pictures))
    session._pictures.clear()
    assert {index: session.pictures(index) for index in range(30)} == in_one_pass
    session._pictures.clear()
    video.unlink()
    add_audit_page((site := PageServer(port=0)).app, session)
    with site:
        page.goto(site.url)
        expect(page.locator("#problem")).to_contain_text("cannot be shown")
        expect(page.locator("[data-answer]:enabled")).to_have_count(0)
