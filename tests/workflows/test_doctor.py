import os
import socket
import subprocess
import sys

import pytest


def test_after_the_doctor_nothing_needs_the_network(cli, short_video, tmp_path):
    outcome = cli("doctor", "--copy-models", tmp_path / "models")
    assert (outcome.exit_code, "frames/s" in outcome.stdout) == (0, True)
    with socket.create_server(("127.0.0.1", 0)) as silent_hub:
        ship = {
            "HF_ENDPOINT": f"http://127.0.0.1:{silent_hub.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path / "empty"),
            "STREAMVOS_MODELS": str(tmp_path / "models"),
        }
        script = (
            "import sys, torch, streamvos; from streamvos.models.sam import SamSegmenter;"
            "streamvos.run(sys.argv[1], out=sys.argv[2], no_3d=True, preset='fast');"
            "SamSegmenter(torch.device('cpu'))._model"
        )
        subprocess.run(
            [sys.executable, "-c", script, short_video, tmp_path / "out"], env=os.environ | ship, check=True, timeout=90
        )
        silent_hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            silent_hub.accept()


def test_a_missing_gpu_fails_the_check(cli):
    outcome = cli("doctor", "--device", "cuda:99")
    assert (outcome.exit_code, "FAILED device" in outcome.stdout) == (2, True)
