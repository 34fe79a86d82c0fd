"""Which failures of a refund prove that it did nothing, on Stripe and on the shop contract."""

import pytest

from refundry.ports.errors import (
    Declined,
    Forbidden,
    NotSent,
    Rejected,
    Unavailable,
    in_their_words,
)
from refundry.sandbox.simulators.base import answer, lose_reply
from tests.builders import usd

KEY = "po_" + "a" * 24 + ".1"
ERROR = {"error": {"type": "invalid_request_error"}}


async def failure_of(bench, sale):
    with pytest.raises((Unavailable, Declined)) as raised:
        await bench.refund(sale, usd("1"), KEY)
    return raised.value


@pytest.mark.parametrize("backend", ["http", "stripe"])
async def test_only_a_call_that_was_turned_away_is_not_sent(bench_on, backend):
    bench = await bench_on(backend)
    sale, gateway = bench.sell(), bench.stripe or bench.shop
    for status in (401, 403):
        gateway.inject("POST .*", answer(status, ERROR))
        error = await failure_of(bench, sale)
        assert (type(error), type(error.error)) == (NotSent, Forbidden)
    for fault in (answer(500, ERROR), answer(404, ERROR), lose_reply):
        gateway.inject("POST .*", fault)
        assert type(await failure_of(bench, sale)) is Unavailable
    # Stopped, so that there is nothing to connect to.
    await gateway.__aexit__()
    bench.backend = await bench.connect()
    error = await failure_of(bench, sale)
    assert (type(error), isinstance(error.error, Forbidden)) == (NotSent, False)


async def test_stripes_rate_limit_is_not_sent_and_no_missing_permission(bench_on):
    bench = await bench_on("stripe")
    bench.stripe.inject("POST .*", answer(429, ERROR))
    error = await failure_of(bench, bench.sell())
    assert (type(error), isinstance(error.error, Forbidden)) == (NotSent, False)


async def test_stripe_declines_for_every_attempt_only_with_the_answer_stored_under_the_key(
    bench_on,
):
    bench = await bench_on("stripe")
    sale = bench.sell(dispute="open")
    first, again = await failure_of(bench, sale), await failure_of(bench, sale)
    assert (type(first), type(again)) == (Rejected, Declined)
    assert again.cause.startswith("Stripe answered 400 charge_disputed")


def test_a_vendors_words_are_one_short_line_without_an_address_or_a_key():
    said = in_their_words("Stripe", 403, "Key 'rk_live_**ab12'\nof ana@example.com\0 " + "x" * 999)
    assert said.startswith("Stripe answered 403: Key '…' of … xxx")
    assert len(said) < 450
