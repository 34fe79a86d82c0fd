"""Sends a dispute's response: exactly the papers that were approved, and once."""

from typing import Literal

from refundry.connectors.backend import Declined
from refundry.connectors.disputes import DisputeFile, Disputes, Exhibit
from refundry.connectors.zendesk import attachments
from refundry.connectors.zendesk.client import TicketGone, ZendeskClient
from refundry.contracts.base import digest
from refundry.contracts.disputes import (
    DisputeStatus,
    ResponseEnded,
    ResponseOrdered,
)
from refundry.contracts.documents import BadInput, decode_text
from refundry.runtime.config.settings import Settings
from refundry.runtime.db.database import Transaction, now
from refundry.runtime.jobs.retry import RetryLater
from refundry.runtime.jobs.workers import Job, LeaseLost, Queue
from refundry.runtime.telemetry.logs import log

Result = Literal["done", "not_sent", "unknown"]


class _Unfit(Exception):
    """It must not be sent. The message says why, and holds nobody's text."""


class Responder:
    def __init__(
        self,
        settings: Settings,
        shop: str,
        provider: Disputes | None,
        zendesk: ZendeskClient | None,
    ) -> None:
        self._shop, self._provider, self._zendesk = shop, provider, zendesk
        self._timing, self._live = settings.timing, settings.shops[shop].backend.live
        self.queue = Queue(f"respond:{shop}", self._respond)

    async def accept(self, transaction: Transaction, command: ResponseOrdered) -> None:
        add = "INSERT INTO responses VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING true"
        if await transaction.sql.fetchval(add, self._shop, command.identity):
            transaction.enqueue(self.queue.name, command.dispute_id, command.model_dump_json())

    async def _respond(self, job: Job) -> None:
        command = ResponseOrdered.model_validate_json(job.payload)
        query = "SELECT sent_at FROM responses WHERE shop = $1 AND id = $2"
        sent_at = await job.database.pool.fetchval(query, self._shop, command.identity)
        result: Result
        try:
            result = await (self._send_again(command) if sent_at else self._send(job, command))
        except (_Unfit, Declined, TicketGone, BadInput) as error:
            log.warning(
                "response_not_sent",
                case=command.case_id,
                cause=str(error) if isinstance(error, _Unfit) else type(error).__name__,
            )
            result = "not_sent"
        except LeaseLost:
            raise
        except Exception:
            sent_at = await job.database.pool.fetchval(query, self._shop, command.identity)
            keyless = self._provider and not self._provider.takes_key
            gave_up = sent_at and keyless and now() - sent_at > self._timing.confirm_within
            if not gave_up and job.age < self._timing.command_expiry:
                raise
            result = "unknown" if sent_at else "not_sent"
        async with job.transaction() as transaction:
            transaction.publish(self._shop, ResponseEnded(**dict(command), result=result))
            job.finish()

    async def _send(self, job: Job, command: ResponseOrdered) -> Result:
        provider = self._provider
        file = await provider.read(command.dispute_id) if provider else None
        if provider is None or file is None:
            raise _Unfit("the provider has no such dispute")
        if file.live and not self._live:
            raise _Unfit("this is a live account, and the settings lack `live = true`")
        dispute = file.record
        waiting = dispute.status in (DisputeStatus.NEEDS_RESPONSE, DisputeStatus.UNKNOWN)
        if not waiting or dispute.submissions > command.submissions_seen:
            raise _Unfit("the dispute no longer waits for a response")
        if dispute.inquiry != command.inquiry:
            raise _Unfit("the inquiry has become a chargeback")
        if command.response == "submit":
            await provider.stage(file, *await self._approved_papers(command))
        async with job.transaction() as transaction:
            update = "UPDATE responses SET sent_at = now() WHERE shop = $1 AND id = $2"
            await transaction.sql.execute(update, self._shop, command.identity)
        return await self._call(provider, file, command)

    async def _send_again(self, command: ResponseOrdered) -> Result:
        provider = self._provider
        assert provider is not None
        if (file := await provider.read(command.dispute_id)) is None:
            raise RetryLater("the provider no longer shows the dispute")
        dispute, submits = file.record, command.response == "submit"
        counted = dispute.submissions > command.submissions_seen
        with_the_bank = counted or dispute.status is DisputeStatus.UNDER_REVIEW
        if with_the_bank if submits else dispute.status.is_final:
            return "done"
        if dispute.inquiry != command.inquiry:
            return "unknown"
        if submits and not provider.takes_key:
            raise RetryLater("a call that takes no key is made only once")
        return await self._call(provider, file, command)

    async def _call(
        self, provider: Disputes, file: DisputeFile, command: ResponseOrdered
    ) -> Result:
        key = "re_" + digest([command.case_id, command.transition])[:24]
        await (provider.submit if command.response == "submit" else provider.accept)(file, key)
        return "done"

    async def _approved_papers(self, command: ResponseOrdered) -> tuple[str, list[Exhibit]]:
        if self._zendesk is None:
            raise _Unfit("zendesk.executor is not set, so the papers cannot be fetched")
        history = await self._zendesk.history(command.ticket_id)
        text, exhibits = "", []
        for paper in command.papers:
            fetched = await attachments.fetch(self._zendesk, history, paper)
            if fetched is None or attachments.examined(paper, *fetched) != paper:
                raise _Unfit("a paper is not what was approved")
            if not paper.fit or (paper.kind == "file" and paper.label is None):
                raise _Unfit("a paper is not one that a bank takes")
            if paper.kind == "response":
                text = decode_text(fetched[1], "the response")
            else:
                exhibits.append(Exhibit(paper.label, fetched[1]))
        return text, exhibits
