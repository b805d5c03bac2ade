"""The benchmarks take hours, so no test runs them. This catches a name that they import and that has gone."""

import runpy
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parent.parent / "benchmarks"


@pytest.mark.parametrize("script", sorted(BENCHMARKS.glob("*.py")), ids=lambda script: script.name)
def test_a_benchmark_imports_without_measuring_anything(script, monkeypatch, capsys):
    monkeypatch.syspath_prepend(BENCHMARKS)
    runpy.run_path(str(script))
    assert capsys.readouterr().out == ""
