"""Buys each return's label at most once, follows its parcel, and voids it when told to."""

from dataclasses import replace

from refundry.contracts.labels import LabelChanged, LabelIssued, LabelProblem, LabelStatus
from refundry.contracts.money import Money
from refundry.contracts.personal_data import Parcel
from refundry.executor.domain.label import Label, choose_rate
from refundry.executor.store import labels
from refundry.ports.commerce import Commerce
from refundry.ports.errors import Declined, Inconclusive, Unavailable
from refundry.ports.labels import Labels, Shipment
from refundry.runtime.config.settings import Settings
from refundry.runtime.db.database import now
from refundry.runtime.jobs.retry import RetryLater
from refundry.runtime.jobs.workers import Job, Queue


class LabelProcessor:
    """Handles one shop's label queues.

    Every job reads the shipment before it changes anything, so any job may be repeated.
    """

    def __init__(self, settings: Settings, shop: str, commerce: Commerce, provider: Labels) -> None:
        terms = settings.shops[shop].labels
        assert terms is not None
        self._shop, self._terms, self._timing = shop, terms, settings.timing
        self._commerce, self._provider = commerce, provider
        self._live = settings.shops[shop].backend.live
        self._ceiling = Money.at_most(terms.max_price, terms.currency)
        self.queues = (
            # EasyPost limits the rate of calls, and many polls can fall due together.
            Queue(labels.label_queue(shop), self._update, most_at_once=8),
            Queue(labels.polling_queue(shop), self._poll),
        )

    async def _poll(self, job: Job) -> None:
        async with job.transaction() as transaction:
            transaction.enqueue(labels.label_queue(self._shop), job.key, unless_waiting=True)
            job.finish()

    async def _update(self, job: Job) -> None:
        label = await labels.load(job.database.pool, self._shop, job.key)
        if label.status.is_final:
            return
        found = await (self._read(label) if label.outcome else self._obtain(job, label))
        if isinstance(found, LabelProblem):
            await self._report(job, label, label.not_bought(found), None)
            return
        if label.void_wanted and label.as_shown(found, now()).status is LabelStatus.NOT_SCANNED:
            found = await self._void(label, found)
        await self._report(job, label, label.as_shown(found, now()), found.label)

    async def _read(self, label: Label) -> Shipment:
        assert label.shipment_id is not None
        shipment = await self._provider.find(label.shipment_id)
        if shipment is None:
            raise RetryLater("EasyPost no longer shows the shipment", self._terms.poll)
        return shipment

    async def _obtain(self, job: Job, label: Label) -> Shipment | LabelProblem:
        """Returns the shipment with its label bought, now or earlier, or why it never will be."""
        try:
            # Its reference finds a shipment whose id was lost with a reply or a backup.
            known = self._read(label) if label.shipment_id else self._provider.find(job.key)
            shipment = await known
            if shipment and shipment.status is not LabelStatus.ORDERED:
                return shipment
            if problem := self._reason_to_stop(label):
                return problem
            created = shipment or await self._create(label)
        except Unavailable:
            # Without a stored id, nothing can have been bought.
            if label.shipment_id is None and (problem := self._reason_to_stop(label)):
                return problem
            raise
        return created if isinstance(created, LabelProblem) else await self._buy(job, created)

    def _reason_to_stop(self, label: Label) -> LabelProblem | None:
        """Says why it is too late to buy. Raises RetryLater while a purchase may be under way."""
        late_by = now() - label.command.issued_at - self._timing.command_expiry
        if not label.void_wanted and late_by.total_seconds() < 0:
            return None
        if label.shipment_id and late_by < self._timing.confirm_within:
            raise RetryLater("an unanswered purchase may yet go through")
        return LabelProblem.NO_LONGER_WANTED if label.void_wanted else LabelProblem.UNAVAILABLE

    async def _create(self, label: Label) -> Shipment | LabelProblem:
        try:
            customer = await self._commerce.recipient(label.command.order)
            if customer is None:
                return LabelProblem.NO_ADDRESS
            # A parcel that crosses a border needs customs papers, which only a person can give.
            if customer.country != self._terms.return_address.country:
                return LabelProblem.OTHER_COUNTRY
            return await self._provider.create(label.command.payout_id, customer)
        except (Declined, Inconclusive):
            return LabelProblem.REFUSED

    async def _buy(self, job: Job, shipment: Shipment) -> Shipment | LabelProblem:
        if shipment.live != self._live:
            # A test label is a sample that no carrier takes, so no real customer may be sent one.
            return LabelProblem.LIVE_NOT_ALLOWED if shipment.live else LabelProblem.TEST_KEY
        rate = choose_rate(shipment.rates, self._ceiling, self._terms.carrier, self._terms.service)
        if isinstance(rate, LabelProblem):
            return rate
        async with job.transaction() as transaction:
            await labels.set_shipment(transaction.sql, self._shop, job.key, shipment.id)
        try:
            bought = await self._provider.buy(shipment, rate)
        except Declined:
            # What was refused may have been a second purchase, after one that went unanswered.
            shown = await self._provider.find(shipment.id)
            is_bought = shown and shown.status is not LabelStatus.ORDERED
            return shown if shown and is_bought else LabelProblem.REFUSED
        if bought.status is LabelStatus.ORDERED:
            raise RetryLater("EasyPost has taken the purchase, but shows no label yet")
        return bought

    async def _void(self, label: Label, shipment: Shipment) -> Shipment:
        try:
            return await self._provider.void(shipment)
        except Declined:
            # The carrier may have scanned it just now.
            shown = await self._read(replace(label, shipment_id=shipment.id))
            if shown.status is not LabelStatus.NOT_SCANNED:
                return shown
            return replace(shown, status=LabelStatus.VOIDED, refund_refused=True)

    async def _report(
        self, job: Job, label: Label, outcome: LabelChanged, link: Parcel | None
    ) -> None:
        async with job.transaction() as transaction:
            if label.outcome and outcome.status is label.status:
                outcome = label.outcome
            else:
                transaction.publish(self._shop, outcome)
                transaction.log("label_changed", case=outcome.case_id, status=outcome.status)
            if link and label.outcome is None and not label.void_wanted:
                transaction.publish(self._shop, LabelIssued(**dict(label.command), label=link))
            await labels.save_outcome(transaction, self._shop, outcome, now() + self._terms.poll)
            job.finish()
