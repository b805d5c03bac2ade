import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from streamvos.ecology.summary import Summary

RELEASED_RESULTS = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*.zip"))


@pytest.mark.parametrize("archive", RELEASED_RESULTS, ids=lambda path: path.stem)
def test_a_released_summary_keeps_its_keys_order_and_values_and_gains_only_defaults(archive):
    stored = json.loads(zipfile.Path(archive, "survey.streamvos/summary.json").read_bytes())
    read = Summary.model_validate(stored).model_dump(mode="json")
    assert json.dumps({key: value for key, value in read.items() if key in stored}) == json.dumps(stored)
    gained = {key: value for key, value in read.items() if key not in stored and value not in (None, [], {})}
    assert gained == {"taught_points": 0, "layout": "transect"}


def test_reading_a_summary_loads_no_numerical_library():
    script = "import sys, streamvos.ecology.summary; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
