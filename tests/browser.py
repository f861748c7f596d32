"""Headless Chromium, for the tests marked `browser`."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PROGRAMS = ["chromium-headless-shell", "chromium", "chromium-browser"]  # the quickest first
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    """A playwright `Browser`. Hold it for one module at most: its event loop gets in the way of async tests."""
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if not program:
        raise RuntimeError("These tests need `chromium` on PATH. Run them with `scripts/test --all`.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()
