"""Runs `refundry zendesk undo`: takes back what setup made, after showing what that means."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

from refundry.admin.zendesk import desired_state
from refundry.admin.zendesk.desired_state import HIDDEN, DesiredObject
from refundry.admin.zendesk.journal import SetupJournal
from refundry.admin.zendesk.setup import log_in_to_configure
from refundry.admin.zendesk.snapshot import AccountSnapshot, noun
from refundry.connectors.zendesk.configuration import (
    ConfigurationRefused,
    Json,
    ObjectKind,
    ZendeskConfiguration,
    name_key,
)
from refundry.contracts.documents import BadInput
from refundry.ports.errors import Unavailable
from refundry.runtime.config.settings import Settings

# No ticket holds anything of these. Each comes before whatever it refers to.
_WITHOUT_TICKET_DATA: tuple[ObjectKind, ...] = ("trigger", "automation", "view", "macro", "webhook")
_SHARED_BY_DEPLOYMENTS = ("ticket_field", "macro")
# What deleting each other kind takes from tickets, and how it is switched off instead.
_WITH_TICKET_DATA: dict[ObjectKind, tuple[str, Json]] = {
    "ticket_form": ("its tickets lose their form", {"active": False, "end_user_visible": False}),
    "ticket_field": ("every ticket loses its value", {"active": False, **HIDDEN}),
    "group": ("its tickets lose their group", {}),
}


@dataclass(frozen=True)
class _UndoStep:
    """One line of the plan. One without work only says what stays."""

    line: str
    work: Callable[[], Awaitable[None]] | None = None


async def undo_setup(
    settings: Settings, say: Callable[[str], None], agreed: Callable[[], bool], *, deletes: bool
) -> bool:
    """Shows the plan, and carries it out if `agreed`. Returns whether nothing is left to do."""
    journal = SetupJournal.of(settings)
    async with AsyncExitStack() as resources:
        zendesk = await log_in_to_configure(settings, resources)
        try:
            planner = _UndoPlanner(settings, zendesk, await AccountSnapshot.of(zendesk), journal)
            steps = await planner.steps(deletes=deletes)
        except (ConfigurationRefused, Unavailable) as error:
            raise BadInput(f"{error}. Nothing was changed.") from None
        if not (work := [step.work for step in steps if step.work]):
            say("Nothing to do.")
            return True
        say("\n".join([f"The plan for {settings.zendesk.url}:", *(f"  {s.line}" for s in steps)]))
        say("Refundry then hears of no ticket, so first let its cases end, and stop it.")
        if not agreed():
            return False
        try:
            for one in work:
                await one()
        except (ConfigurationRefused, Unavailable) as error:
            raise BadInput(f"{error}\nRun undo again: it goes on from there.") from None
    journal.memberships.clear()
    journal.save()
    say("Done. Tickets keep their comments and tags. `refundry zendesk setup` sets it up again.")
    return True


@dataclass(frozen=True)
class _UndoPlanner:
    settings: Settings
    zendesk: ZendeskConfiguration
    snapshot: AccountSnapshot
    journal: SetupJournal

    async def steps(self, *, deletes: bool) -> list[_UndoStep]:
        steps = [
            _UndoStep(f"delete {_label(kind, one)}", partial(self.zendesk.delete, kind, one["id"]))
            for kind in _WITHOUT_TICKET_DATA
            for one in self._made(kind)
        ]
        steps += [*self._other_forms(), *await self._memberships()]
        for kind in _WITH_TICKET_DATA:
            steps += filter(None, (self._retire(kind, one, deletes) for one in self._made(kind)))
        if self._is_shared:
            steps.append(_UndoStep("keep   the fields and macros: another deployment uses them"))
        return steps

    @property
    def _is_shared(self) -> bool:
        own = self._made("webhook")
        return any(
            desired_state.is_a_deployments(one["name"]) and one not in own
            for one in self.snapshot.objects["webhook"]
        )

    def _made(self, kind: ObjectKind) -> list[Json]:
        if kind in _SHARED_BY_DEPLOYMENTS and self._is_shared:
            return []
        names = {one.name for one in _named_by_setup(self.settings) if one.kind == kind}
        return [
            one
            for one in self.snapshot.objects[kind]
            if one.get(name_key(kind)) in names or (kind, one["id"]) in self.journal.made
        ]

    def _other_forms(self) -> Iterator[_UndoStep]:
        fields, own = {one["id"] for one in self._made("ticket_field")}, self._made("ticket_form")
        for form in self.snapshot.objects["ticket_form"]:
            if form not in own and fields.intersection(form["ticket_field_ids"]):
                line = f"change {_label('ticket_form', form)}: Refundry's fields come off it"
                yield _UndoStep(line, partial(self.zendesk.change_form, form["id"], remove=fields))

    async def _memberships(self) -> list[_UndoStep]:
        """Takes agents out of the shop's own groups. Those in setup's stay or go with the group."""
        steps, own = [], self._made("group")
        for group_id, user_id in dict.fromkeys(self.journal.memberships):
            group = self.snapshot.with_id("group", group_id)
            if group is None or group in own:
                continue
            if id_ := (await self.zendesk.memberships_of(group_id)).get(user_id):
                line = f"remove agent {user_id} from {_label('group', group)}"
                work = partial(self.zendesk.delete, "group_membership", id_)
                steps.append(_UndoStep(f"{line}: their open tickets in it are unassigned", work))
        return steps

    def _retire(self, kind: ObjectKind, one: Json, deletes: bool) -> _UndoStep | None:
        label, (loss, off) = _label(kind, one), _WITH_TICKET_DATA[kind]
        if one.get("default"):
            return _UndoStep(f"keep   {label}: it has been made the account's default")
        if deletes:
            work = partial(self.zendesk.delete, kind, one["id"])
            return _UndoStep(f"delete {label}: {loss}, for good", work)
        if not off:
            return _UndoStep(f"keep   {label}: if it is deleted, {loss}")
        if not one["active"]:
            return None
        return _UndoStep(f"switch off {label}", partial(self.zendesk.update, kind, one["id"], off))


def _named_by_setup(settings: Settings) -> Iterator[DesiredObject]:
    """Yields each object that setup would make. Only its kind and its name mean anything."""
    yield from (*desired_state.FIELDS.values(), *desired_state.macros(0))
    yield desired_state.webhook(settings.namespace, None)
    for shop in settings.shops:
        label = desired_state.label_of(settings.namespace, shop)
        yield from (desired_state.review_group(label), desired_state.owner_group(label))
        yield from (desired_state.empty_form(label, []), *desired_state.triggers(label, 0, 0, ""))
        yield from (desired_state.automation(label, 0, 0), desired_state.view(label, 0))


def _label(kind: ObjectKind, one: Json) -> str:
    return f'{noun(kind)} "{one.get(name_key(kind))}"'
