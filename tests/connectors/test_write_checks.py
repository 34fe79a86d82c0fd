"""What `doctor --write` proves of a shop's and Stripe's credentials."""

from refundry.admin.doctor.writes import check_writes
from refundry.sandbox.simulators.base import answer


async def checked(bench):
    findings = await check_writes(bench.settings("executor", "decision"), "academy")
    return {
        f.check.replace(" academy", ""): f"{f.status}: {f.detail} -> {f.mend}" for f in findings
    }


async def test_a_token_that_cannot_write_is_named_in_the_shops_words(bench_on):
    bench = await bench_on("http")
    sale = bench.sell()
    assert (await checked(bench))["shop can write"].startswith("ok: the shop lets it post refunds")
    bench.shop.inject("POST .*/actions", answer(405))
    assert "fail: the shop answered 405 to a post of actions" in str(await checked(bench))
    bench.shop.read_token = bench.shop.write_token
    assert (await checked(bench))["shop can write"].startswith("warn: `read_token` is not refused")
    bench.shop.may_write = False
    assert (await checked(bench))["shop can write"].startswith(
        "fail: the shop answered 403 read_only: This token cannot write. -> Have the shop let"
    )
    assert (sale.made, sale.current) == ([], sale.record)


async def test_each_write_that_stripe_refuses_is_named_in_its_words(bench_on):
    bench = await bench_on("stripe")
    sale = bench.sell()
    assert {said[:3] for said in (await checked(bench)).values()} == {"ok:"}
    for resource, permission in (("files", "file"), ("disputes", "dispute"), ("refunds", "charge")):
        bench.stripe.writable.remove(resource)
        said = (await checked(bench))["gateway can write"]
        assert said.startswith("fail: Stripe answered 403")
        assert f"'rak_{permission}_write'" in said
        assert "-> Edit the key" in said
    assert (sale.made, bench.stripe.files) == ([], {})


async def test_a_recent_charge_must_lead_to_an_order_that_lists_it(bench_on):
    bench = await bench_on("stripe")
    assert "warn: the account has no recent charge" in (await checked(bench))["gateway orders"]
    bench.sell()
    bench.stripe.labelled = "session"
    assert "leads to order #1001" in (await checked(bench))["gateway orders"]
    bench.order_store.orders.clear()
    assert "which the shop does not list it under" in (await checked(bench))["gateway orders"]
    bench.stripe.labelled = "nothing"
    assert "names no order -> Put the order number" in (await checked(bench))["gateway orders"]
