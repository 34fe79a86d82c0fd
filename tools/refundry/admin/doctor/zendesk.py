"""Checks Zendesk: each login and its scopes, and the objects that setup made."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack

from refundry.admin.doctor.findings import TIMEOUT_S, CheckFailed, Finding, run_check, skipped
from refundry.admin.unfinished import real_id
from refundry.admin.zendesk.builder import SetupRun, policy_of
from refundry.admin.zendesk.setup import has_signing_secret, log_in
from refundry.admin.zendesk.snapshot import AccountSnapshot
from refundry.connectors.zendesk.configuration import ObjectKind, ZendeskConfiguration
from refundry.connectors.zendesk.login import SCOPES, Party
from refundry.contracts.codes import Mode
from refundry.contracts.documents import BadInput
from refundry.runtime.config.settings import Settings

_SETUP = "Run `refundry zendesk setup`."
_PARTS: dict[str, tuple[ObjectKind, ...]] = {
    "zendesk fields": ("ticket_field", "ticket_form"),
    "zendesk groups": ("group",),
    "zendesk webhook": ("webhook",),
    "zendesk triggers": ("trigger", "automation"),
    "zendesk macros": ("macro", "view"),
}
_MOST_NAMED = 3


async def check_zendesk(settings: Settings) -> list[Finding]:
    async with AsyncExitStack() as resources:
        return await _ZendeskChecks(settings, resources).findings()


class _ZendeskChecks:
    def __init__(self, settings: Settings, resources: AsyncExitStack) -> None:
        self._settings, self._resources = settings, resources
        self._logins: dict[Party, ZendeskConfiguration] = {}

    async def findings(self) -> list[Finding]:
        parties: list[Party] = ["intake", "notifier"]
        if any(shop.backend.kind != "http" for shop in self._settings.shops.values()):
            parties.append("executor")
        logins = await asyncio.gather(
            *(run_check(f"zendesk {party}", self._login(party), None) for party in parties)
        )
        if "intake" not in self._logins:
            return [*logins, *skipped(("zendesk setup",), "zendesk intake")]
        read = await run_check("zendesk setup", self._plan_setup(), _SETUP, 12 * TIMEOUT_S)
        if read.status == "fail":
            return [*logins, read]
        parts = [await run_check(name, self._part(kinds), _SETUP) for name, kinds in _PARTS.items()]
        teams = [
            await run_check(f"reviewers {shop}", self._reviewers(shop), None)
            for shop in self._settings.shops
        ]
        return [*logins, read, *parts, *teams]

    async def _login(self, party: Party) -> str:
        settings, key = self._settings, f"zendesk.{party}"
        login = getattr(settings.zendesk, party)
        if party == "executor" and not (login.client_id or login.email):
            raise CheckFailed("no login, so no dispute can be answered", f"Set {key}.", "warn")
        try:
            zendesk, user = await log_in(settings, party, self._resources)
        except BadInput as error:
            raise CheckFailed(str(error), "See the OAuth clients in docs/going-live.md.") from None
        if party == "intake" and user.role != "admin":
            mend = "Make the client's owner an administrator."
            raise CheckFailed("not an administrator, so lost webhooks are never caught up", mend)
        if not user.is_agent:
            raise CheckFailed(f"user {user.id} is not an agent", "Give the client's owner a seat.")
        self._logins[party] = zendesk
        if party == "notifier" and real_id(settings.zendesk.user_id) not in (None, user.id):
            detail = f"writes as user {user.id}, not as zendesk.user_id, so it would wake itself"
            raise CheckFailed(detail, _SETUP)
        if login.email:
            mend = f"Make an OAuth client, and set {key}.client_id in place of email."
            raise CheckFailed("an API token, which Zendesk stops on 30 April 2027", mend, "warn")
        if lacking := " ".join(sorted(set(SCOPES[party].split()) - await zendesk.own_scopes())):
            raise CheckFailed(f"its token lacks {lacking}", f"Allow the client {SCOPES[party]}.")
        return f"logs in as user {user.id}, with {SCOPES[party]}"

    async def _plan_setup(self) -> str:
        settings, zendesk = self._settings, self._logins["intake"]
        if not real_id(settings.zendesk.user_id):
            raise CheckFailed("it has not been run", _SETUP)
        self._plan = SetupRun(
            settings, zendesk, await AccountSnapshot.of(zendesk), settings.zendesk.user_id
        )
        await self._plan.run()
        if stale := list(self._plan.changes):
            raise CheckFailed(f"missing, or not in Zendesk: {_some_of(stale)}", _SETUP)
        return "the settings' ids are in Zendesk"

    async def _part(self, kinds: tuple[ObjectKind, ...]) -> str:
        steps = [step for step in self._plan.steps if step.kind in kinds]
        said = {"create": "no {}", "mend": "changed: {}", "leave": "your own {} differs"}
        detail = _some_of([said[step.verb].format(step) for step in steps])
        if any(step.verb != "leave" for step in steps):
            # A reviewer can set the field without a macro, and find the ticket without a view.
            raise CheckFailed(detail, _SETUP, "warn" if "macro" in kinds else "fail")
        if steps:
            raise CheckFailed(detail, "Compare it with docs/zendesk.md.", "warn")
        signed = "webhook" in kinds and self._settings.zendesk.shared_secret is None
        if signed and not has_signing_secret(self._settings, self._plan.signing_secret):
            raise CheckFailed("zendesk.signing_secret is not the one that it signs with", _SETUP)
        return "as set up"

    async def _reviewers(self, name: str) -> str:
        shop, zendesk = self._settings.shops[name], self._logins["intake"]
        ours = self._settings.zendesk.user_id

        async def people(groups: Sequence[int], users: Sequence[int] = ()) -> set[int]:
            there = (group for group in groups if self._plan.snapshot.with_id("group", group))
            members = [member for group in there for member in await zendesk.members_of(group)]
            return {*members, *users} - {ours}

        named = shop.reviewers
        counts = {
            "in the review group": len(await people([shop.review_group_id])),
            "may approve": named and len(await people(named.approver_groups, named.approver_users)),
            "may act as owner": named and len(await people(named.owner_groups, named.owner_users)),
        }
        detail = ", ".join(f"{count or 'nobody'} {what}" for what, count in counts.items())
        if not all(counts.values()):
            modes = set(policy_of(self._settings, name).actions.values())
            mend = "Run `refundry zendesk setup --approver EMAIL --owner EMAIL`."
            raise CheckFailed(detail, mend, "warn" if modes <= {Mode.SHADOW} else "fail")
        return detail


def _some_of(items: list[str]) -> str:
    more = len(items) - _MOST_NAMED
    return "; ".join(items[:_MOST_NAMED]) + (f"; and {more} more" if more > 0 else "")
