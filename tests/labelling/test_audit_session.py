"""An audit's life without the page: reopening, two at once, point counts, and a batch."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import snapshot

import streamvos
from streamvos.core.errors import InputError
from streamvos.labelling.audit_session import AuditPlan, open_audit

FLAT = Path("results/flat")


def answer_all(session, label=0, count=None):
    for point in [point for point in session.state()["points"] if point["label"] is None][:count]:
        session.answer(point["id"], label)


def test_a_second_audit_or_a_stale_tab_cannot_take_answers_away(cli, trip):
    with open_audit(FLAT, AuditPlan(points=30, teach=0)) as session:
        answer_all(session)
        saved = (FLAT / "audit.json").read_bytes()
        second = cli("audit", FLAT, "--port", 0)
        assert (second.exit_code, "being audited already" in second.stderr) == (2, True)
        first_id = session.state()["points"][0]["id"]
        for label, replacing in ((1, None), (None, 0), (7, 0)):
            with pytest.raises(InputError):
                session.answer(first_id, label, replacing)
        assert (FLAT / "audit.json").read_bytes() == saved


def test_a_finished_audit_reopens_as_finished_until_more_is_asked_for(trip):
    with open_audit(FLAT, AuditPlan(points=60, teach=0)) as session:
        answer_all(session, count=30)
        [(_, first_margin)] = session.precision()
        answer_all(session, count=20)
        assert session.precision()[0] == (30, first_margin)
        assert session.precision()[-1][0] == 50
        session.finish()
    with open_audit(FLAT, AuditPlan(points=60)) as session:
        assert [session.state()[key] for key in ("stage", "finished", "total")] == ["random", True, 60]
        session.answer_more()
        assert not session.state()["finished"]
        answer_all(session)
        session.answer_more()
        assert session.state()["total"] == 160


def test_answers_to_another_meaning_are_kept_beside_new_ones_and_can_be_declared_the_same(trip):
    with open_audit(FLAT, AuditPlan(points=30, teach=0)) as session:
        answer_all(session)
    stored = json.loads((FLAT / "audit.json").read_bytes())
    stored["rounds"][0]["meanings"][0]["words"] = "sponges"
    (FLAT / "audit.json").write_text(json.dumps(stored))
    with open_audit(FLAT, AuditPlan(points=30, teach=0)) as session:
        assert "coral meant sponges" in session.state()["notes"][0]
        assert {point["label"] for point in session.state()["points"]} == {None}
        answer_all(session, label=1)
    with open_audit(FLAT, AuditPlan(same_coral=True)) as session:
        assert [point["label"] for point in session.state()["points"]] == [0] * 30 + [1] * 30


def test_points_that_were_exported_and_then_labelled_correct_the_cover_once(cli, trip):
    assert cli("export", FLAT, "coralnet", "--out", "count", "--frames", 8).exit_code == 0
    table = pd.read_csv("count/points.csv")
    table["Label code"] = (table["Column"] < 160).map({True: "Porites", False: "Sand"})
    table[table["Name"] == table["Name"][0]].to_csv("one frame.csv", index=False)
    table.to_csv("labelled.csv", index=False)

    partial = cli("audit", FLAT, "--from", "one frame.csv")
    assert (partial.exit_code, "only a part of the survey" in partial.stderr) == (3, True)
    assert "from the audit" in cli("audit", FLAT, "--from", "labelled.csv").stdout
    summary = streamvos.open(FLAT).summary
    assert (summary["audit"]["points"], summary["cover_evidence"]) == (400, "audit")
    assert summary["cover_ci95_pct"][0] < 50 < summary["cover_ci95_pct"][1]


def test_a_batch_is_audited_in_turn_and_its_sites_are_corrected(cli, trip, monkeypatch):
    Path("videos").mkdir()
    for name in ("a", "b"):
        shutil.copy("day 1/survey.mp4", f"videos/{name}.mp4")
    Path("trip.csv").write_text("Site,Transect,Video,End\nNorth,1,videos/a.mp4,0.3\nNorth,2,videos/b.mp4,0.4\n")
    assert cli("batch", "trip.csv", "--out", "batch", "--no-3d", "--config", "quick.toml").exit_code == 0

    def answer_forty(server):
        client = server.app.test_client()
        for point in client.get("/state").json["points"][:40]:
            assert client.post(f"/points/{point['id']}", json={"label": 1, "replacing": None}).status_code == 200
        assert client.get("/precision").json[-1][0] == 40

    monkeypatch.setattr("streamvos.cli.commands.audit.serve_until_interrupted", answer_forty)
    assert "North: " in cli("audit", "batch", "--port", 0).stdout
    audits = [json.loads(content) for name, content in snapshot(Path("batch")).items() if name.endswith("audit.json")]
    labels = [[point["label"] for point in audit["rounds"][0]["points"]] for audit in audits]
    assert labels == [[1] * 20 + [None] * 130] * 2
    assert list(pd.read_csv("batch/transects.csv")["cover_evidence"]) == ["audit", "audit"]
    assert pd.read_csv("batch/sites.csv")["model_ci95_low_pct"][0] > 70
