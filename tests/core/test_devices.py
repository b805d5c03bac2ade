"""A GPU or an operator that does not work costs speed, and nothing else."""

import pytest
import torch
from helpers import on_x86

from streamvos import InputError
from streamvos.core import devices
from streamvos.core.int8_product import int8_product_works

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def untried():
    for trial in (devices._automatic_device, int8_product_works):
        trial.cache_clear()
    yield
    for trial in (devices._automatic_device, int8_product_works):
        trial.cache_clear()


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a computer whose GPU does not work")
def test_auto_passes_over_a_gpu_that_is_available_but_cannot_compute(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert devices.choose_device() == devices.choose_device() == CPU
    assert caplog.text.count("The GPU does not work") == 1


def test_a_device_that_computes_wrongly_is_refused_with_the_reason(monkeypatch):
    assert devices.choose_device("cpu") == CPU
    monkeypatch.setattr(torch.nn.functional, "conv2d", lambda image, _: torch.zeros(1, dtype=image.dtype))
    with pytest.raises(InputError, match="wrong sums"):
        devices.choose_device("cpu")


@on_x86
@pytest.mark.parametrize(
    "changed",
    [
        lambda real, *given: real(*given, "a new argument"),
        lambda real, *given: real(*given[:2], 0, *given[3:]),
        lambda real, *given: real(*given).to(torch.bfloat16),
        lambda real, *given: torch.ops.onednn.no_such_operator(*given),
    ],
    ids=["signature", "meaning", "type", "name"],
)
def test_integers_are_used_only_while_their_operators_give_the_right_answer(monkeypatch, caplog, changed):
    monkeypatch.setattr(devices, "fast_dtype", lambda _: torch.float32)
    assert devices.has_fast_int8(CPU)
    int8_product_works.cache_clear()
    real = torch.ops.onednn.qlinear_pointwise
    monkeypatch.setattr(torch.ops.onednn, "qlinear_pointwise", lambda *given: changed(real, *given))
    assert not devices.has_fast_int8(CPU)
    assert "Using float32" in caplog.text
