"""Walks the blueprint over an account: once to make the plan, and once more to carry it out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from refundry.admin.unfinished import real, stand_ins
from refundry.admin.zendesk import blueprint
from refundry.admin.zendesk.blueprint import Wanted
from refundry.admin.zendesk.drift import mendings
from refundry.admin.zendesk.survey import Survey, name_of, noun
from refundry.connectors.zendesk.configuration import Kind, ZendeskConfiguration, name_key
from refundry.connectors.zendesk.records import User
from refundry.contracts.documents import BadInput
from refundry.rules.terms import Policy, read_policy
from refundry.runtime.config.settings import ReviewerSettings, Settings, read_file

_NOBODY = ReviewerSettings(author="refundry zendesk setup")


@dataclass(frozen=True)
class Step:
    """`leave` is for an object of the shop's own that the settings name, and that falls short."""

    verb: Literal["create", "mend", "leave"]
    kind: Kind
    name: str
    about: tuple[str, ...] = ()

    def __str__(self) -> str:
        about = f" ({', '.join(self.about)})" if self.about else ""
        return f'{noun(self.kind)} "{self.name}"{about}'


@dataclass(frozen=True)
class Team:
    """Agents to add to each shop's groups."""

    approvers: Sequence[User] = ()
    owners: Sequence[User] = ()


@dataclass
class Builder:
    settings: Settings
    zendesk: ZendeskConfiguration
    survey: Survey
    own_user: int
    team: Team = field(default_factory=Team)
    for_real: bool = False

    def __post_init__(self) -> None:
        self.steps: list[Step] = []
        # The settings that must change, by their dotted keys.
        self.changes: dict[str, Any] = {}
        self.signing_secret: str | None = None
        self._stand_ins = stand_ins()

    async def walk(self) -> None:
        settings, zendesk = self.settings, self.settings.zendesk
        self._set("zendesk.user_id", zendesk.user_id, self.own_user)
        fields = {
            name: await self._named_at(f"zendesk.fields.{name}", getattr(zendesk.fields, name), one)
            for name, one in blueprint.FIELDS.items()
        }
        webhook = await self._ensure(blueprint.webhook(settings.namespace, zendesk.webhook_url))
        if isinstance(webhook, str):
            self.signing_secret = await self.zendesk.signing_secret(webhook)
        for shop in settings.shops:
            await self._shop(shop, fields, str(webhook))
        for macro in blueprint.macros(fields["click_action"]):
            await self._ensure(macro)

    async def _shop(self, name: str, fields: dict[str, int], webhook: str) -> None:
        shop, key = self.settings.shops[name], f"shops.{name}"
        label, brand = blueprint.label_of(self.settings.namespace, name), self._brand(name)
        wanted = blueprint.review_group(label)
        group = await self._named_at(f"{key}.review_group_id", shop.review_group_id, wanted)
        await self._appoint(name, label, group)
        built_in = self.survey.objects["ticket_field"]
        system = [one["id"] for one in built_in if one["type"] in ("subject", "description")]
        wanted = blueprint.form(label, policy_of(self.settings, name), fields, system)
        form = await self._named_at(f"{key}.form_id", shop.form_id, wanted)
        for rule in (
            *blueprint.triggers(label, brand, self.own_user, webhook),
            blueprint.automation(label, form, group),
            blueprint.view(label, group),
        ):
            await self._ensure(rule)

    def _brand(self, name: str) -> int:
        given, key = real(self.settings.shops[name].brand_id), f"shops.{name}.brand_id"
        brands = {b["id"]: b["name"] for b in self.survey.objects["brand"] if b.get("active", True)}
        if given is None and len(brands) == len(self.settings.shops) == 1:
            self.changes[key] = given = next(iter(brands))
        if given is None or given not in brands:
            choices = ", ".join(f"{id_} ({brand})" for id_, brand in brands.items())
            raise self.settings.mistake(key, f"give each shop its own brand, from: {choices}")
        return given

    async def _appoint(self, name: str, label: str, review_group: int) -> None:
        """Reviewers whom the settings already name are the shop's choice, and stay."""
        shop, key = self.settings.shops[name], f"shops.{name}.reviewers"
        named = shop.reviewers or _NOBODY
        if shop.reviewers is None:
            self.changes[f"{key}.author"] = named.author
        approving = [
            review_group if g == shop.review_group_id else g for g in named.approver_groups
        ]
        if not (approving or named.approver_users):
            approving = [review_group]
        self._set(f"{key}.approver_groups", list(named.approver_groups), approving)
        await self._enrol(self.team.approvers, approving, f"{key}.approver_groups")
        owning = list(named.owner_groups)
        if owning or not named.owner_users:
            wanted = blueprint.owner_group(label)
            owning[:1] = [await self._ensure(wanted, owning[0] if owning else None)]
        self._set(f"{key}.owner_groups", list(named.owner_groups), owning)
        await self._enrol(self.team.owners, owning, f"{key}.owner_groups")

    async def _enrol(self, people: Sequence[User], groups: list[int], key: str) -> None:
        if not people:
            return
        if not groups:
            raise self.settings.mistake(key, "names no group to add anyone to")
        group, role = groups[0], key.rpartition(".")[2].removesuffix("_groups")
        members = await self.zendesk.members_of(group) if real(group) else set()
        for person in people:
            if person.id not in members:
                self.steps.append(Step("create", "group_membership", str(person.email), (role,)))
                if self.for_real:
                    membership = {"user_id": person.id, "group_id": group}
                    await self.zendesk.create("group_membership", membership)

    async def _named_at(self, key: str, given: int | None, wanted: Wanted) -> int:
        id_ = int(await self._ensure(wanted, given))
        self._set(key, real(given), id_)
        return id_

    async def _ensure(self, wanted: Wanted, given: int | None = None) -> Any:
        """Returns the object's id, or while planning, a stand-in for one that is yet to be made."""
        kind, name = wanted.kind, {name_key(wanted.kind): wanted.name}
        found = self.survey.with_id(kind, given) or self.survey.named(wanted)
        if found is None:
            self.steps.append(Step("create", kind, wanted.name))
            if not self.for_real:
                return next(self._stand_ins)
            return (await self.zendesk.create(kind, name | wanted.initial | wanted.kept))["id"]
        changes = mendings(wanted, found)
        if changes and name_of(wanted, found) != wanted.name:
            self.steps.append(Step("leave", kind, name_of(wanted, found), tuple(changes)))
        elif "type" in changes:
            raise BadInput(
                f'Zendesk\'s field "{wanted.name}" is not of the type {changes["type"]}, and a '
                "type cannot be changed. Delete that field, and run setup again."
            )
        elif changes:
            self.steps.append(Step("mend", kind, wanted.name, tuple(changes)))
            if self.for_real:
                # Zendesk clears a rule's conditions or actions unless an update brings both.
                whole = wanted.kept if "conditions" in wanted.kept or kind == "macro" else {}
                await self.zendesk.update(kind, found["id"], name | whole | changes)
        return found["id"]

    def _set(self, key: str, before: object, after: object) -> None:
        if before != after:
            self.changes[key] = after


def policy_of(settings: Settings, name: str) -> Policy:
    shop = settings.shops[name]
    file = settings.file.parent / shop.policy
    return read_policy(read_file(file), str(file), shop.backend.possible)
