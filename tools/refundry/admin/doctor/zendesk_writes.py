"""Proves on one private ticket that an account behaves as Refundry assumes."""

from collections.abc import Awaitable
from typing import Any

from refundry.admin.doctor.findings import TIMEOUT_S, CheckFailed, Finding, run_check, some_of
from refundry.connectors.zendesk.configuration import ConfigurationRefused, ZendeskConfiguration
from refundry.connectors.zendesk.login import SCOPES, UPLOAD_SCOPES
from refundry.contracts.codes import Action, Reason, ReviewReason
from refundry.contracts.tickets import AskedQuestion, Click
from refundry.intake.domain.audits import AuditReader
from refundry.notifier.domain.markup import private_comment
from refundry.notifier.domain.updates import is_ours
from refundry.ports.errors import Unavailable
from refundry.ports.helpdesk import UpdateRefused
from refundry.ports.helpdesk_records import MARK_KEY, TAG_PREFIX, History, Mark, option
from refundry.runtime.config.settings import Settings

_TAG = f"{TAG_PREFIX}doctor"
_FILE = b"Written by `refundry doctor --write`.\n"
_MARK = Mark(
    key="doctor",
    sequence=1,
    prompt=1,
    asked=AskedQuestion(about=(Reason.CONFIRM_ACTION,), action=Action.REFUND, choices=("a", "b")),
)
_MAY_WRITE = f"Give the notifier's user a full seat, and allow its client {SCOPES['notifier']}."
_STAY_IN_SHADOW = "Stay in shadow, and report this: Refundry cannot work on this account as it is."
_BY_HAND = 'See "What only a person can try" in docs/zendesk.md.'


class ZendeskWriteChecks:
    """Writes as the notifier does, and reads it back as intake does. Every comment is private."""

    def __init__(
        self, settings: Settings, writer: ZendeskConfiguration, reader: ZendeskConfiguration
    ) -> None:
        self._settings, self._writer, self._reader = settings, writer, reader
        self._own_user, self._fields = settings.zendesk.user_id, settings.zendesk.fields
        self._shop = next(iter(settings.shops.values()))
        self._ticket_id = self._audits_before = 0

    async def findings(self) -> list[Finding]:
        ticket = await _run("ticket", self._ticket(), _MAY_WRITE)
        if ticket.status == "fail":
            return [ticket]
        join = "Add Refundry's user to the review group, and see what the group requires."
        return [
            ticket,
            await _run("metadata", self._metadata(), _MAY_WRITE),
            await _run("side-loads", self._side_loads(), "Run the doctor again."),
            await _run("dropdown", self._dropdown(), _MAY_WRITE),
            await _run("upload", self._upload(), "Check the account's settings for attachments."),
            await _run("group", self._group(), join),
            await _run("solving", self._solve(), f"Solve ticket {self._ticket_id} by hand. {join}"),
            await _run("privacy", self._privacy(), "Run the doctor again."),
            await _run("macro", self._macro(), "Run the doctor again."),
            Finding("zendesk write merges", "skip", "one ticket cannot show a merge", _BY_HAND),
            Finding("zendesk write strangers", "skip", "the API cannot send a mail in", _BY_HAND),
        ]

    async def _ticket(self) -> str:
        key = f"{self._settings.namespace}/doctor"
        if found := [t for t in await self._reader.tickets_with(key) if t.status != "closed"]:
            self._ticket_id = found[0].id
            self._audits_before = len((await self._history()).audits)
            return f"uses its private ticket {self._ticket_id} again"
        comment = private_comment("`refundry doctor --write` tests this account here. Ignore it.")
        ticket = {
            "subject": "Refundry's doctor: a test",
            "external_id": key,
            "requester_id": self._own_user,
            "brand_id": self._shop.brand_id,
            "ticket_form_id": self._shop.form_id,
            "tags": [_TAG],
        }
        try:
            # No trigger runs for an import, so the agents are not mailed about a new ticket.
            self._ticket_id = await self._writer.add_ticket(
                "/imports/tickets", ticket | {"comments": [comment]}
            )
        except ConfigurationRefused:
            self._ticket_id = await self._writer.add_ticket(
                "/tickets", ticket | {"comment": comment}
            )
        return f"made the private ticket {self._ticket_id}"

    async def _history(self) -> History:
        return await self._reader.client.history(self._ticket_id)

    async def _update(self, **changes: Any) -> History:
        """Makes a guarded update, and returns the history as it then is."""
        await self._writer.client.update((await self._history()).ticket, changes)
        return await self._history()

    async def _metadata(self) -> str:
        metadata = {MARK_KEY: _MARK.model_dump(mode="json", exclude_none=True)}
        note = private_comment("A note with nested metadata.")
        history = await self._update(comment=note, metadata=metadata, status="open")
        if _MARK not in (a.mark(self._own_user) for a in history.audits[self._audits_before :]):
            custom = history.audits[-1].metadata.custom
            detail = f"no answer or click would count: the metadata came back as {custom!r:.200}"
            raise CheckFailed(detail, _STAY_IN_SHADOW)
        return "nested metadata comes back unchanged"

    async def _side_loads(self) -> str:
        if lacking := {"tickets", "users"} - await self._reader.side_loads(self._ticket_id):
            detail = f"audits come without {' or '.join(sorted(lacking))}, so reads take more calls"
            raise CheckFailed(detail, "Leave room for that in the account's rate limit.", "warn")
        return "one call reads a ticket, its audits and their authors"

    async def _dropdown(self) -> str:
        reason, chosen = self._fields.click_reason, option("review", ReviewReason.OTHER)
        ticket = (await self._update(custom_fields=[{"id": reason, "value": chosen}])).ticket
        if not any(field.id == reason and field.value for field in ticket.custom_fields):
            raise CheckFailed("the review reason was not set", "Run `refundry zendesk setup`.")
        clicks = (reason, self._fields.click_action)
        tags = [tag for tag in ticket.tags if not is_ours(tag)]
        cleared = [{"id": id_, "value": None} for id_ in clicks]
        ticket = (await self._update(tags=tags, custom_fields=cleared)).ticket
        left = [str(f.value) for f in ticket.custom_fields if f.id in clicks and f.value]
        if left := left or list(filter(is_ours, ticket.tags)):
            raise CheckFailed(f"a second click would be missed: {left[0]} stayed", _STAY_IN_SHADOW)
        return "one update sets the tags and clears a dropdown"

    async def _upload(self) -> str:
        try:
            token = await self._writer.client.upload("doctor.txt", "text/plain", _FILE)
        except (Unavailable, UpdateRefused) as error:
            disputes = any(shop.backend.kind != "http" for shop in self._settings.shops.values())
            detail = f"a dispute's evidence could not be attached: {error}"
            mend = f"Allow the notifier's client {UPLOAD_SCOPES}."
            raise CheckFailed(detail, mend, "fail" if disputes else "warn") from None
        history = await self._update(comment=private_comment("A file.") | {"uploads": [token]})
        comments = (audit.comment for audit in history.audits[self._audits_before :])
        files = [file for comment in comments if comment for file in comment.attachments]
        if not files or await self._reader.client.download(files[-1]) != _FILE:
            raise ConfigurationRefused("the file was uploaded, but could not be read back")
        return "a file is uploaded, attached and read back"

    async def _group(self) -> str:
        own = await self._reader.client.groups_of(self._own_user)
        await self._update(assignee_id=self._own_user, **({"group_id": own[0]} if own else {}))
        owners = self._shop.reviewers.owner_groups if self._shop.reviewers else ()
        groups = (self._shop.review_group_id, *owners)
        sizes = {id_: len(await self._reader.members_of(id_)) for id_ in groups if id_ not in own}
        if not sizes:
            raise CheckFailed("Refundry's user is in each of the groups", _BY_HAND, "skip")
        # If the assignee is dropped, a trigger may mail the group. So it is the smallest.
        group = min(sizes, key=sizes.__getitem__)
        try:
            ticket = (await self._update(group_id=group)).ticket
        except UpdateRefused as error:
            detail = f"an assigned ticket takes two updates to go to review: {error}"
            raise CheckFailed(detail, "Add your agents to the review group.", "warn") from None
        if ticket.group_id != group:
            mend = "Add your agents to the review group, or mend the trigger that moves tickets."
            raise CheckFailed(f"an assigned ticket did not go to group {group}", mend)
        kept = "keeps" if ticket.assignee_id else "loses"
        return f"a ticket goes to a group that its assignee is not in, and {kept} the assignee"

    async def _solve(self) -> str:
        ticket = (await self._update(status="solved", assignee_id=self._own_user)).ticket
        if ticket.status not in ("solved", "closed"):
            raise ConfigurationRefused(f"the ticket was left {ticket.status}")
        return "Refundry's user takes a ticket and solves it"

    async def _privacy(self) -> str:
        audits = (await self._history()).audits[self._audits_before :]
        events = [event for audit in audits for event in audit.events]
        if any(event.type == "Comment" and event.public for event in events):
            mend = f"Delete ticket {self._ticket_id}, and see which trigger or app wrote it."
            raise CheckFailed("a comment on the ticket is public", mend)
        senders = (
            e.via.source.sender if e.via else None for e in events if e.type == "Notification"
        )
        titles = [f'"{s.get("title")}"' if isinstance(s, dict) else "a trigger" for s in senders]
        if titles:
            detail = f"nothing is public, but {some_of(list(dict.fromkeys(titles)))} sent mail"
            raise CheckFailed(detail, f"Have it pass over the tag {_TAG}.", "warn")
        return "nothing is public, and no trigger sent mail"

    async def _macro(self) -> str:
        entries = AuditReader(await self._history(), self._settings.zendesk).entries(after=0)
        clicks = [e for e in entries if isinstance(e, Click) and e.user_id != self._own_user]
        if not clicks:
            mend = (
                f"As a reviewer, open ticket {self._ticket_id}, apply the macro Refundry::Approve "
                "and submit. Then run this again. It pays nothing."
            )
            raise CheckFailed("the API cannot click in the agent screen", mend, "skip")
        if not clicks[-1].by_independent_agent:
            mend = f"Apply it in a browser, as an active agent. If you did: {_STAY_IN_SHADOW}"
            raise CheckFailed("the last click does not show as an agent's own act", mend)
        return f"the click of agent {clicks[-1].user_id} counts"


async def _run(name: str, probe: Awaitable[str], mend: str) -> Finding:
    return await run_check(f"zendesk write {name}", probe, mend, 6 * TIMEOUT_S)
