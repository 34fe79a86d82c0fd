"""Kafka and PostgreSQL are left as `init`'s examples here, and so are never dialled."""

import asyncio

import pytest

from refundry.sandbox.simulators.base import Hold, answer
from refundry.sandbox.simulators.easypost import SimulatedEasyPost
from refundry.sandbox.simulators.model import SimulatedModel
from refundry.sandbox.simulators.order_store import OrderStore
from refundry.sandbox.simulators.stripe.api import SimulatedStripe
from tests.admin.new_deployment import new_deployment

BACKEND = "shops.homewares.backend"


@pytest.fixture
async def ana(tmp_path):
    async with new_deployment(tmp_path) as someone:
        await someone.set_up()
        yield someone


async def faults(someone):
    return {
        check: f"{finding['status']}: {finding['detail']} -> {finding['mend']}"
        for check, finding in (await someone.doctor()).items()
        if finding["status"] in ("warn", "fail") and not check.startswith(("kafka", "postgres"))
    }


async def test_it_finds_a_sound_deployment_sound_and_only_reads(ana):
    files = {file: file.read_bytes() for file in ana.folder.rglob("*") if file.is_file()}
    ana.zendesk.calls.clear()
    assert await faults(ana) == {}
    assert (ana.writes(), {call.method for call in ana.shop.calls}) == ([], {"GET"})
    assert files == {file: file.read_bytes() for file in ana.folder.rglob("*") if file.is_file()}


async def test_before_setup_it_says_what_is_left_to_do(tmp_path):
    async with new_deployment(tmp_path) as someone:
        found = await someone.doctor()
    assert found["zendesk setup"]["mend"] == "Run `refundry zendesk setup`."
    assert found["kafka"]["detail"].startswith("kafka.brokers: is still an example")
    assert (found["zendesk intake"]["status"], found["topics"]["status"]) == ("ok", "skip")


async def test_what_was_broken_in_zendesk_is_named_and_its_remedy_mends_it(ana):
    ana.made("trigger", "Refundry: tell intake (homewares)")["active"] = False
    ana.made("ticket_field", "Refundry: Review action")["visible_in_portal"] = True
    ana.made("macro", "Refundry::Reject")["active"] = False
    next(iter(ana.admin.senders.values())).secret = "a secret that was reset"
    ana.helpdesk.owner.groups = ()
    no_owner = "1 in the review group, 1 may approve, nobody may act as owner"
    found = await faults(ana)
    assert {
        check: said.split(" -> Run `refundry zendesk setup")[0] for check, said in found.items()
    } == {
        "zendesk fields": 'fail: changed: field "Refundry: Review action" (visible_in_portal)',
        "zendesk webhook": "fail: zendesk.signing_secret is not the one that it signs with",
        "zendesk triggers": 'fail: changed: trigger "Refundry: tell intake (homewares)" (active)',
        "zendesk macros": 'warn: changed: macro "Refundry::Reject" (active)',
        "reviewers homewares": f"warn: {no_owner}",
    }
    ana.edit('refund = "shadow"', 'refund = "auto"', "homewares.policy.toml")
    assert (await faults(ana))["reviewers homewares"].startswith("fail")
    await ana.set_up()
    assert await faults(ana) == {}


async def test_a_login_that_works_but_falls_short_fails(ana):
    ana.zendesk.allowed_scopes = {"read"}
    said = (await faults(ana))["zendesk notifier"]
    assert "400 invalid_scope: The requested scope is invalid" in said
    ana.zendesk.other_scopes = "dropped"
    assert "its token lacks tickets:write" in (await faults(ana))["zendesk notifier"]
    ana.edit(f"user_id = {ana.zendesk.refundry.id}", f"user_id = {ana.helpdesk.owner.id}")
    ana.zendesk.token_is_an_administrators = False
    found = await faults(ana)
    assert "not as zendesk.user_id" in found["zendesk notifier"]
    assert "not an administrator" in found["zendesk intake"]


async def test_each_wrong_secret_fails_its_own_check_and_none_is_shown(ana):
    ana.keep("zendesk.notifier.client_secret", "hunter2")
    ana.keep(f"{BACKEND}.read_token", "hunter2")
    ana.keep(f"{BACKEND}.write_token", "hunter2\né")
    ana.keep("signing.private_keys.executor", "hunter2")
    assert set(await faults(ana)) == {
        "keys",
        "zendesk notifier",
        "shop homewares read",
        "shop homewares write",
        "gateway homewares write",
    }
    status, said = await ana.run("doctor")
    secrets = [file.read_text() for file in (ana.folder / "secrets").glob("[!.]*")]
    assert (status, [secret for secret in secrets if secret and secret in said]) == (1, [])
    assert "hunter2" not in said


async def test_a_bad_policy_or_setting_is_a_finding_too(ana):
    ana.edit('band_0 = "50.00"', 'band_0 = "fifty"', "homewares.policy.toml")
    assert "limits.band_0: write an amount" in (await faults(ana))["policy homewares"]
    ana.edit("replication = 3", "replicaton = 3")
    assert "kafka.replicaton: unknown key" in (await faults(ana))["settings"]


async def test_a_shop_that_is_said_to_exchange_must_list_variants(ana):
    ana.shop.inject("GET .*/variants", answer(404), times=10)
    assert "does not list variants" in (await faults(ana))["shop homewares read"]
    ana.edit('"exchange", ', "")
    assert "shop homewares read" not in await faults(ana)


async def test_a_silent_server_is_a_finding(ana):
    ana.edit("[model]", '[timing]\nhttp_timeout = "1s"\n[model]')
    for simulator in (ana.zendesk, ana.shop):
        simulator.inject(".*", Hold(), times=10)
    found = await faults(ana)
    assert ["did not answer" in said for said in found.values()] == [True] * 5


async def test_servers_are_waited_for_together(ana):
    all_five = asyncio.Barrier(5)

    async def answer_once_all_have_asked(_request, proceed):
        await all_five.wait()
        return await proceed()

    ana.zendesk.inject(".*", answer_once_all_have_asked, times=2)
    ana.shop.inject(".*", answer_once_all_have_asked, times=3)
    assert await faults(ana) == {}


async def test_the_model_must_answer(ana):
    async with SimulatedModel() as model:
        ana.edit('reader = "local"', f'name = "any"\nbase_url = "{model.url}/v1"')
        ana.keep("model.api_key", "key")
        assert await faults(ana) == {}
        model.inject(".*", answer(401, {"error": {"code": "invalid_api_key"}}))
        said = (await faults(ana))["model"]
        assert "HTTP 401 invalid_api_key" in said
        assert "model.api_key" in said


async def test_each_stripe_key_must_read_all_that_it_needs(tmp_path):
    async with (
        new_deployment(tmp_path, "--backend", "stripe") as ana,
        SimulatedStripe(OrderStore()) as stripe,
    ):
        ana.edit("live = false", f'stripe_url = "{stripe.url}"')
        ana.keep(f"{BACKEND}.read_key", stripe.read_key)
        ana.keep(f"{BACKEND}.write_key", stripe.write_key)
        ana.keep(f"{BACKEND}.signing_secret", stripe.events.secret)
        await ana.set_up()
        assert await faults(ana) == {}
        stripe.inject("GET /v1/radar/.*", answer(403, {"error": {"type": "invalid_request_error"}}))
        assert (await faults(ana))["gateway homewares read"].startswith(
            "fail: Stripe answered 403 for early fraud warnings"
        )
        assert {call.method for call in stripe.calls} == {"GET"}
        stripe.writable.clear()
        status, said = await ana.run("doctor", "--write", "--yes")
        assert (status, "'rak_charge_write' permission" in said) == (1, True)


async def test_labels_need_a_key_that_easypost_takes_and_a_real_one_needs_live(ana):
    ana.edit('refund_on = "receipt"', 'refund_on = "first_scan"', "homewares.policy.toml")
    assert "set up labels as in docs/returns.md" in (await faults(ana))["policy homewares"]
    async with SimulatedEasyPost() as easypost:
        easypost.api_key = "EZAK1"
        table = f"""[shops.homewares.labels]
            url = "{easypost.url}"
            api_key = "EZAK2"
            webhook_secret = "s"
            parcel.weight_oz = 16
            return_address = {{name = "A", line1 = "B", city = "C", country = "US"}}
            """
        ana.file.write_text(f"{ana.file.read_text()}\n{table}")
        assert (await faults(ana))["labels homewares"].startswith("fail: EasyPost answered 401")
        ana.edit("EZAK2", "EZAK1")
        said = f"warn: a real label would not be bought -> Set {BACKEND}.live = true."
        assert await faults(ana) == {"labels homewares": said}
        assert {call.method for call in easypost.calls} == {"GET"}
