"""Puts a reply together from a notice. What it says was done comes from the provider's result."""

from collections.abc import Iterable, Iterator, Mapping

from refundry.connectors.http import Unavailable
from refundry.contracts.codes import Action, Reason
from refundry.contracts.notices import Notice, Reply
from refundry.contracts.payouts import PayoutStatus
from refundry.notifier.phrasebook import Voice
from refundry.notifier.questions import Asking
from refundry.notifier.speech import Speech
from refundry.rules.actions.shape import is_cancelled
from refundry.runtime.articles import Passage


def reply(notice: Notice, say: Voice, articles: Mapping[str, Passage]) -> str:
    telling = _Telling(notice, say)
    paragraphs: Iterable[str]
    match notice.reply:
        case Reply.QUESTION:
            paragraphs = Asking(notice, say).question()
        case Reply.ANSWER if notice.verdict and not notice.verdict.proposal:
            if (passage := articles.get(notice.facts.claim.passage or "")) is None:
                raise Unavailable("this replica does not have that help article")
            paragraphs = [passage.text, say("article")]
        case Reply.ANSWER if notice.verdict:
            paragraphs = telling.answer()
        case Reply.DONE | Reply.ANSWER:
            paragraphs = telling.done()
        case Reply.ON_ITS_WAY:
            paragraphs = telling.on_its_way()
        case Reply.PAYOUT_FAILED:
            paragraphs = telling.failed()
        case Reply.DECLINED:
            paragraphs = [" ".join(telling.declined()), say("appeal")]
        case _:
            paragraphs = [say(str(notice.reply))]
    return "\n\n".join(filter(None, paragraphs))


class _Telling(Speech):
    def done(self) -> Iterator[str]:
        say, made = self.say, self._shares(PayoutStatus.SUCCEEDED)
        yield self._deed()
        if made:
            yield f"{say('refund_made', order=self.order)}\n{made}"
        yield f"{say('takes_days')} {say('just_reply')}" if made else say("just_reply")

    def on_its_way(self) -> Iterator[str]:
        yield self._deed()
        made = self._shares(PayoutStatus.SUCCEEDED, PayoutStatus.PENDING)
        yield f"{self.say('on_its_way')}\n{made}"
        yield self.say("will_write_again")

    def failed(self) -> Iterator[str]:
        say, payout = self.say, self.facts.payout
        assert payout is not None
        if payout.deed and payout.deed.status is not PayoutStatus.SUCCEEDED:
            yield say("deed_failed", order=self.order)
        else:
            yield self._deed()
            unpaid = [
                share for share in payout.shares if share.status is not PayoutStatus.SUCCEEDED
            ]
            yield f"{say('refund_failed')}\n{self.shares(unpaid)}"
        if made := self._shares(PayoutStatus.SUCCEEDED):
            yield f"{say('partly_paid')}\n{made}"
        yield say("with_a_person")

    def declined(self) -> Iterator[str]:
        say, order, reason = self.say, self.facts.order, self.notice.reasons[0]
        if reason is Reason.REVIEWER_REJECTED:
            stands = self.facts.payout and self.facts.payout.status is PayoutStatus.SUCCEEDED
            yield say("nothing_further" if stands else reason)
        elif reason is not Reason.NOT_ELIGIBLE or order is None:
            yield say(reason, order=self.order, amount=order.refunded if order else None)
        else:
            yield say(reason, order=self.order, paid=order.settled[0].at, asked=self.facts.asked_at)
            if order.fulfilment == "delivered" and order.fulfilled_at:
                yield say("provided_on", date=order.fulfilled_at)
            if Reason.FINAL_SALE in self.notice.reasons:
                yield say(Reason.FINAL_SALE)
            yield from (
                say(f"window_{rule}", days=days) for rule, days in self.notice.windows.items()
            )

    def answer(self) -> Iterator[str]:
        say, order, verdict = self.say, self.facts.order, self.notice.verdict
        assert order is not None
        if verdict and verdict.proposal and verdict.proposal.action is Action.REFUND_STATUS:
            listed = [
                say(
                    f"status_{refund.status}",
                    amount=refund.amount,
                    date=refund.at,
                    reference=refund.id,
                )
                for refund in order.standing_refunds
            ]
            yield "\n".join(
                [say("status_intro" if listed else "status_none", order=self.order), *listed]
            )
            yield f"{say('takes_days')} {say('just_reply')}" if listed else ""
            return
        where = say(
            "already_cancelled" if is_cancelled(order) else f"track_{order.fulfilment}",
            order=self.order,
        )
        dated = order.fulfilled_at and order.fulfilment in ("shipped", "delivered")
        yield f"{where} {say('track_since', date=order.fulfilled_at)}" if dated else where
        for parcel in self.notice.particulars.parcels:
            if shown := " ".join(filter(None, (parcel.carrier, parcel.number, parcel.url))):
                yield say("tracking", parcel=shown)

    def _deed(self) -> str:
        deed = self.facts.payout.deed if self.facts.payout else None
        if deed is None:
            return ""
        done = self.say(
            f"done_{deed.action}", order=self.order, amount=deed.credit, date=deed.expires_at
        )
        return (
            f"{done} {self.say('deed_reference', reference=deed.provider_id)}"
            if deed.provider_id
            else done
        )

    def _shares(self, *statuses: PayoutStatus) -> str:
        shares = self.facts.payout.shares if self.facts.payout else ()
        return self.shares(share for share in shares if share.status in statuses)
