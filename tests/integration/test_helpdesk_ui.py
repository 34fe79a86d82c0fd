"""`refundry demo --serve`, as a newcomer meets it: the real command, in headless Chromium."""

import asyncio
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass

import httpx
import pytest
from playwright.async_api import expect

from tests.browser import open_page

expect.set_options(timeout=30_000)


@dataclass
class Demo:
    process: asyncio.subprocess.Process
    printed: str

    @property
    def helpdesk_url(self):
        return re.search(r"Help desk +(http://127\.0\.0\.1:\d+)", self.printed)[1]

    @property
    def console(self):
        return re.search(r"Console +(http://127\.0\.0\.1:\d+) +Sign in with (\S+)", self.printed)


@pytest.fixture(scope="module")
async def demo(servers):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "refundry.cli", "demo", "one-dispute", "--serve"),
        *("--kafka", servers.brokers, "--postgres", servers.admin_url),
        stdout=subprocess.PIPE,
        # Left over from work on a real deployment. If it were heeded, no service would start.
        env=os.environ | {"REFUNDRY_NAMESPACE": "someone_elses"},
    )
    try:
        async with asyncio.timeout(180):
            printed = await process.stdout.readuntil(b"Ctrl-C")
        yield Demo(process, printed.decode())
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()


@pytest.fixture(scope="module")
async def browsing():
    """One browser for the file, with what went wrong in it and the hosts that it asked."""
    async with open_page() as page:
        faults, hosts = [], set()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda request: hosts.add(httpx.URL(request.url).host))
        yield page, faults, hosts


@pytest.fixture
async def helpdesk(demo, browsing):
    page, faults, hosts = browsing
    await page.goto(demo.helpdesk_url)
    yield page
    assert (faults, hosts) == ([], {"127.0.0.1"})


async def ask_about(helpdesk, goods):
    await helpdesk.locator(".order", has_text=goods).click()
    await expect(helpdesk.get_by_label("Subject")).to_have_value(re.compile(goods))
    await press(helpdesk, "Send request")


async def press(helpdesk, button):
    async with helpdesk.expect_navigation():
        await helpdesk.get_by_role("button", name=button, exact=True).click()


async def reply(helpdesk, text):
    await helpdesk.get_by_label("Reply as the customer").fill(text)
    await press(helpdesk, "Send reply")


async def reaches(helpdesk, state, status):
    await expect(helpdesk.locator("#state")).to_have_text(state)
    await expect(helpdesk.locator("#status")).to_have_text(status)


async def test_a_small_claim_is_paid_and_a_late_one_declined(demo, helpdesk):
    assert "1 of 1 scenarios passed" in demo.printed
    await ask_about(helpdesk, "Stoneware mug")
    await reaches(helpdesk, "completed", "solved")
    await expect(helpdesk.locator(".reply")).to_contain_text("18.00")
    await expect(helpdesk.locator("#refunds")).to_contain_text("18.00 USD")
    await expect(helpdesk.locator("#tags")).to_contain_text("refundry_completed")

    await helpdesk.get_by_role("link", name="New request").click()
    await expect(helpdesk.locator(".order", has_text="mug")).to_contain_text("Refunded 18.00 USD")
    await ask_about(helpdesk, "Desk lamp")
    await reaches(helpdesk, "rejected", "solved")
    await expect(helpdesk.locator("#refunds")).to_contain_text("Nothing")


async def test_a_plain_email_is_paid_once_its_writer_says_yes(helpdesk):
    await ask_about(helpdesk, "Linen sheets")
    await helpdesk.get_by_label("Reply as the customer").fill("Yes")
    await reaches(helpdesk, "waiting", "pending")
    # What was being typed has outlived the update.
    await press(helpdesk, "Send reply")
    await reaches(helpdesk, "completed", "solved")
    await expect(helpdesk.locator("#refunds .amount")).to_have_text(["64.00 USD"])


async def test_a_customer_names_the_broken_item_by_its_number(helpdesk):
    await ask_about(helpdesk, "Teapot")
    await reaches(helpdesk, "waiting", "pending")
    await expect(helpdesk.locator(".reply")).to_contain_text("Teapot")
    await reply(helpdesk, "2")
    await expect(helpdesk.locator("#refunds .amount")).to_have_text(["30.00 USD"])


async def test_an_approver_pays_another_amount(helpdesk):
    await ask_about(helpdesk, "Wool rug")
    await expect(helpdesk.locator(".note strong", has_text="needs an approver")).to_be_visible()
    await helpdesk.get_by_label("Another amount").fill("250.00")
    await press(helpdesk, "Approve")
    await reaches(helpdesk, "completed", "solved")
    await expect(helpdesk.locator("#refunds .amount")).to_have_text(["250.00 USD"])


async def test_the_console_leads_to_a_ticket_that_only_the_owner_can_approve(demo, helpdesk):
    await ask_about(helpdesk, "Oak table")
    await expect(helpdesk.locator(".note")).to_contain_text("needs the owner")
    ticket, (console, token) = helpdesk.url, demo.console.groups()

    await helpdesk.goto(console)
    await helpdesk.locator("input[type=password]").fill(token)
    async with helpdesk.expect_navigation():
        await helpdesk.keyboard.press("Enter")
    await helpdesk.goto(f"{console}/reviews")
    link = helpdesk.locator(f'a[href$="{httpx.URL(ticket).path}"]').first
    await helpdesk.goto(await link.get_attribute("href"))
    assert helpdesk.url == ticket

    await press(helpdesk, "Approve")
    await expect(helpdesk.locator(".note")).to_have_count(2)
    await expect(helpdesk.locator("#refunds")).to_contain_text("Nothing")
    await helpdesk.get_by_label("Owner").check()
    await press(helpdesk, "Approve")
    await expect(helpdesk.locator("#refunds .amount")).to_have_text(["1150.00 USD"])


async def test_whatever_a_customer_types_stays_text(helpdesk):
    markup = '"><img src=x onerror=alert(1)><script>alert(2)</script> **bold** {{ 7*7 }}'
    await press(helpdesk, "Fresh orders")
    await expect(helpdesk.get_by_label("From", exact=True)).to_have_value("ana2@example.com")
    for label in ("Subject", "Message", "Order number"):
        await helpdesk.get_by_label(label).fill(markup)
    await press(helpdesk, "Send request")
    await reaches(helpdesk, "waiting", "pending")
    await expect(helpdesk.locator("h1")).to_have_text(markup)
    await expect(helpdesk.locator(".customer .body")).to_have_text(markup)
    await expect(helpdesk.locator(".frame :is(img, script), .customer .body *")).to_have_count(0)


async def test_a_disputes_ticket_has_its_own_macros_and_its_evidence_pack(helpdesk):
    await helpdesk.locator("nav .row", has_text=re.compile("dispute", re.IGNORECASE)).first.click()
    await expect(helpdesk.locator(".buttons button")).to_have_text(["Submit", "Accept"])
    pack = await helpdesk.locator("a.file", has_text=".pdf").first.evaluate("link => link.href")
    assert (await (await helpdesk.request.get(pack)).body()).startswith(b"%PDF")


async def test_other_sites_and_mistakes_are_refused(demo):
    here, request = {"origin": demo.helpdesk_url}, {"email": "mal@example.com", "text": "Refund"}
    async with httpx.AsyncClient(base_url=demo.helpdesk_url, trust_env=False) as client:
        for headers in ({}, {"origin": "null"}, {"origin": "http://shop.example"}):
            assert (await client.post("/tickets", data=request, headers=headers)).status_code == 403
        assert (await client.get("/", headers={"host": "shop.example"})).status_code == 403
        unsent = await client.post("/tickets", data=request | {"text": " "}, headers=here)
        assert (unsent.status_code, "text: missing" in unsent.text) == (422, True)
        assert (await client.get("/agent/tickets/99999")).status_code == 404
        start = await client.get("/")
    assert "mal@example.com" not in start.text
    assert start.headers["content-security-policy"].startswith("default-src 'none'")


async def test_ctrl_c_ends_it_and_all_its_processes(demo, helpdesk):
    """The last test, as it ends what the others share."""
    listing = ["pgrep", "-P", str(demo.process.pid)]
    children = (await asyncio.to_thread(subprocess.check_output, listing)).split()
    assert len(children) >= 5
    demo.process.send_signal(signal.SIGINT)
    async with asyncio.timeout(60):
        assert await demo.process.wait() == 0
    for child in children:
        with pytest.raises(ProcessLookupError):
            os.kill(int(child), 0)
    await expect(helpdesk.get_by_role("alert")).to_have_text("The sandbox has stopped.")
