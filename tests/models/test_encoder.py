import pytest
from helpers import write_file

from streamvos.core.errors import InputError
from streamvos.models.encoder import load_weights
from streamvos.models.weight_files import FOLDER_VARIABLE, MOBILENET, WEIGHTS


@pytest.mark.parametrize("kept_bytes", [0, 100, 1_000_000])
def test_a_backbone_that_was_copied_in_part_is_named(tmp_path, monkeypatch, kept_bytes):
    whole = (MOBILENET.folder() / WEIGHTS).read_bytes()
    write_file(tmp_path / MOBILENET.repository / WEIGHTS).write_bytes(whole[:kept_bytes])
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(InputError, match=r"model\.safetensors: is cut short"):
        load_weights(MOBILENET)
