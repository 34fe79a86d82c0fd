"""Headless Chromium, for tests of pages: `from tests.browser import page`, in an async test."""

import shutil
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


@asynccontextmanager
async def open_page():
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if program is None:
        pytest.skip(f"needs one of {', '.join(_PROGRAMS)} on PATH")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program)
        try:
            opened = await browser.new_page(viewport={"width": 1280, "height": 860})
            opened.set_default_timeout(20_000)
            yield opened
        finally:
            await browser.close()


@pytest.fixture
async def page():
    """Yields a browser page.

    A script's error, or anything that the page's security policy blocks, fails the test.
    """
    faults = []

    def note(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    async with open_page() as opened:
        opened.on("pageerror", lambda error: faults.append(error.message))
        opened.on("console", note)
        yield opened
    assert not faults
