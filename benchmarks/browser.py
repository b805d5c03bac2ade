"""The browser in which the benchmarks open pages."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def chromium_page():
    """Starts a headless Chromium, and yields a blank page of it."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
