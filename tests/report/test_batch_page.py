import pandas as pd

from streamvos.ecology.site_change import change_table, site_table
from streamvos.report.batch_page import write_batch_page


def transect(name, cover_pct, status="done", error=""):
    blanks = dict.fromkeys(["length_m", "rugosity", "results", "warnings", "folder"])
    return blanks | {
        **dict.fromkeys(["sampling_ci95_low_pct", "sampling_ci95_high_pct"]),
        **dict.fromkeys(["best_pct", "ci95_low_pct", "ci95_high_pct"], cover_pct),
        "site": "reef",
        "date": "",
        "transect": name,
        "cover_pct": cover_pct,
        "cover_evidence": "model",
        "layout": "transect",
        "counted": status == "done",
        "status": status,
        "error": error,
    }


def test_a_transect_that_is_not_comparable_shows_its_reason_and_has_no_dot(tmp_path):
    comparable = [transect("a", 30.0), transect("b", 34.0)]
    left_out = [transect("c", 90.0, "not comparable", "Made by 0.1.0."), transect("d", None, "failed", "No video.")]
    sites = site_table(pd.DataFrame(comparable)).assign(transects_left_out=0)
    changes = change_table(pd.DataFrame(comparable))
    for name, rows in (("alone", comparable), ("mixed", comparable + left_out)):
        (tmp_path / name).mkdir()
        write_batch_page(tmp_path / name, pd.DataFrame(rows), sites, changes, "travel", [], "streamvos audit .")

    page = (tmp_path / "mixed" / "report.html").read_text("utf-8")
    assert "is not comparable, and is left out: Made by 0.1.0." in page
    assert "failed, and is left out: No video." in page
    assert (tmp_path / "mixed" / "sites.svg").read_bytes() == (tmp_path / "alone" / "sites.svg").read_bytes()
