import pytest

from streamvos.core.errors import InputError
from streamvos.labelling import background_propagation
from streamvos.store.results_folder import ResultsFolder


@pytest.mark.parametrize(
    ("error", "is_logged"), [(InputError("broken"), False), (OSError("broken"), False), (KeyError("broken"), True)]
)
def test_every_error_is_shown_and_an_unexpected_one_logged(monkeypatch, caplog, tmp_path, error, is_logged):
    def fail(*_):
        raise error

    monkeypatch.setattr(background_propagation, "segment", fail)
    propagation = background_propagation.BackgroundPropagation(None, ResultsFolder(tmp_path))
    propagation.start()
    propagation.stop()
    assert "broken" in propagation.error
    assert ("Traceback" in caplog.text) == is_logged
