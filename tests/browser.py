"""Headless Chromium, for the tests marked `browser`."""

import shutil
from contextlib import asynccontextmanager, contextmanager

from axe_playwright_python import async_playwright as async_axe
from axe_playwright_python import sync_playwright as sync_axe
from playwright.async_api import async_playwright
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


def _launch_options():
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if not program:
        raise RuntimeError("These tests need `chromium` on PATH. Run them with `scripts/test --all`.")
    return {"executable_path": program, "args": FLAGS}


@contextmanager
def chromium():
    """A playwright `Browser`. Hold it for one module at most: its event loop gets in the way of async tests."""
    with sync_playwright() as playwright, playwright.chromium.launch(**_launch_options()) as browser:
        yield browser


@asynccontextmanager
async def async_chromium(*, keeps_pages=False):
    """The same for an async test. `keeps_pages` turns on the back/forward cache, as in a user's browser."""
    options = _launch_options()
    if keeps_pages:
        options["args"] = [*FLAGS, "--enable-bfcache"]
        options["ignore_default_args"] = ["--disable-back-forward-cache"]
    async with async_playwright() as playwright, await playwright.chromium.launch(**options) as browser:
        yield browser


def assert_accessible(page):
    """By all of axe's default rules: WCAG 2 A and AA, and its best practices."""
    found = sync_axe.Axe().run(page)
    assert not found.violations_count, found.generate_report()


async def async_assert_accessible(page):
    found = await async_axe.Axe().run(page)
    assert not found.violations_count, found.generate_report()
