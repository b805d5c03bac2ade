"""A real Ray head and its workers, on this computer alone."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
from helpers import wait_for
from huggingface_hub.constants import HF_HOME
from senders import free_port

_HOST = "127.0.0.2"  # a worker would swap 127.0.0.1 for the computer's outward address


class _Sink(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        for each in [*parent.children(recursive=True), parent]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


class Cluster(ExitStack):
    def __enter__(self):
        # Even with usage statistics off, Ray reports that they are off, and asks cloud metadata servers where it is
        # unless it finds this file. What it would still send goes to a server of our own.
        self._home = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True)))
        (self._home / "ray_bootstrap_config.yaml").write_text("max_workers: 2\n")
        sink = self.enter_context(HTTPServer(("127.0.0.1", 0), _Sink))
        threading.Thread(target=sink.serve_forever, daemon=True).start()
        self.callback(sink.shutdown)
        sink_url, port = f"http://127.0.0.1:{sink.server_port}", free_port(socket.SOCK_STREAM)
        self.address = f"{_HOST}:{port}"
        self.environment = os.environ | {
            "HOME": str(self._home),
            "HF_HOME": HF_HOME,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": sink_url,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # which keeps it to loopback
            "RAY_health_check_period_ms": "300",
            "RAY_health_check_initial_delay_ms": "0",
            **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), sink_url),
            **dict.fromkeys(("no_proxy", "NO_PROXY"), f"{_HOST},127.0.0.1,localhost"),
        }
        self._start("--head", f"--port={port}", "--num-cpus=0", "--include-dashboard=false", f"--temp-dir={self._home}")
        return self

    def _start(self, *options, **environment):
        command = [Path(sys.executable).with_name("ray"), "start", "--block", f"--node-ip-address={_HOST}", *options]
        log = self._home / f"start-{len(list(self._home.glob('start-*')))}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*command, "--num-gpus=0", "--object-store-memory=80000000"],
                env=self.environment | environment | {"PYTHONUNBUFFERED": "1"},
                stdout=output,
                stderr=output,
            )
        self.callback(kill_tree, process)
        wait_for(lambda: "runtime started" in log.read_text() or process.poll() is not None, 30)
        assert process.poll() is None, log.read_text()
        return process

    def add_worker(self):
        return self._start(f"--address={self.address}", "--num-cpus=2", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="1")
