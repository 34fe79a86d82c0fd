"""Runs `refundry zendesk setup`: plans, asks, applies, and records the ids in the settings."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit

from refundry.admin.private_files import write_private
from refundry.admin.unfinished import UnfinishedSettings, require_filled_in
from refundry.admin.zendesk.builder import SetupRun, Team, policy_of
from refundry.admin.zendesk.desired_state import is_live
from refundry.admin.zendesk.journal import SetupJournal
from refundry.admin.zendesk.snapshot import AccountSnapshot
from refundry.connectors.zendesk.configuration import ConfigurationRefused, ZendeskConfiguration
from refundry.connectors.zendesk.login import Party
from refundry.contracts.documents import BadInput, decode_text, write_errors_as_bad_input
from refundry.ports.errors import Unavailable
from refundry.ports.helpdesk_records import User
from refundry.runtime.config.settings import Settings, read_file, variable_for

_SIGNING_SECRET = "zendesk.signing_secret"  # noqa: S105 - the setting's key.


async def set_up(
    settings: Settings,
    approvers: Sequence[str],
    owners: Sequence[str],
    say: Callable[[str], None],
    agreed: Callable[[], bool],
) -> bool:
    """Shows the plan, and applies it if `agreed`.

    Returns whether Zendesk and the settings now are as they should be.
    """
    _require_addresses(settings)
    journal = SetupJournal.of(settings)
    async with AsyncExitStack() as resources:
        _, writer = await log_in(settings, "notifier", resources)
        zendesk = await log_in_to_configure(settings, resources)
        try:
            if lacking := await zendesk.lacking_in_plan():
                raise ConfigurationRefused(
                    f"This Zendesk plan lacks {' and '.join(lacking)}. Refundry needs a larger one"
                )
            team = Team(
                await _agents(zendesk, approvers, writer), await _agents(zendesk, owners, writer)
            )
            plan = SetupRun(settings, zendesk, await AccountSnapshot.of(zendesk), writer.id, team)
            await plan.run()
        except (ConfigurationRefused, Unavailable) as error:
            raise BadInput(f"{error}. Nothing was changed.") from None
        for step in plan.steps:
            if step.verb == "leave":
                say(f"Your own {step} differs from what Refundry expects, and is left as it is.")
            elif step.verb == "wait":
                say(f"The {step} is public, so it is left as it is until the shop leaves shadow.")
        if not (lines := _described(plan)):
            say("Nothing to do.")
            return True
        say("\n".join([f"The plan for {settings.zendesk.url}:", *(f"  {x}" for x in lines)]))
        if not agreed():
            return False
        journal.save()
        work = replace(plan, journal=journal)
        try:
            await work.run()
        except (ConfigurationRefused, Unavailable) as error:
            raise BadInput(f"{error}\nRun setup again: it keeps what has been made.") from None
    _record(work, say)
    if not all(is_live(policy_of(settings, shop)) for shop in settings.shops):
        say("In shadow, setup shows customers no form. Run it again when a shop leaves shadow.")
    say("Done. Next: refundry doctor")
    return True


async def log_in_to_configure(
    settings: Settings, resources: AsyncExitStack
) -> ZendeskConfiguration:
    """Logs in with intake's client, which must be an administrator's anyway, and may write."""
    zendesk, administrator = await log_in(settings, "intake", resources, "read write")
    if administrator.role != "admin":
        raise settings.mistake("zendesk.intake", "must belong to an administrator")
    return zendesk


async def log_in(
    settings: Settings, party: Party, resources: AsyncExitStack, scope: str | None = None
) -> tuple[ZendeskConfiguration, User]:
    """Logs in as one service, and returns the client and its user. Raises BadInput on failure."""
    require_filled_in(settings, "zendesk.url", settings.zendesk.url)
    zendesk = await ZendeskConfiguration.open(settings, party, resources, scope)
    try:
        return zendesk, await zendesk.own_user()
    except (ConfigurationRefused, Unavailable) as error:
        advice = "check zendesk.url, and this client's id, secret and allowed scopes"
        raise settings.mistake(f"zendesk.{party}", f"cannot log in: {error}; {advice}") from None


def _require_addresses(settings: Settings) -> None:
    zendesk, key = settings.zendesk, "zendesk.webhook_url"
    require_filled_in(settings, "zendesk.url", zendesk.url)
    if zendesk.webhook_url is None:
        raise settings.mistake(key, "missing; give intake's address, with /webhooks/zendesk")
    require_filled_in(settings, key, zendesk.webhook_url)
    if zendesk.url.lower().startswith("https") and zendesk.webhook_url.lower().startswith("http:"):
        raise settings.mistake(key, "must be an https:// address that Zendesk can reach")


async def _agents(zendesk: ZendeskConfiguration, emails: Sequence[str], ours: User) -> list[User]:
    found = {}
    for email in emails:
        user = await zendesk.user_with(email.strip())
        if user is None or not user.is_agent:
            raise BadInput(f"Zendesk has no agent with the address {email}.")
        if user.id == ours.id:
            raise BadInput(f"{email} is Refundry's own user, whose clicks count for nothing.")
        found[user.id] = user
    return list(found.values())


def _described(plan: SetupRun) -> list[str]:
    lines = [f"{step.verb:<6} {step}" for step in plan.steps if step.verb in ("create", "mend")]
    if plan.changes:
        keys = (key.rpartition(".")[0] if ".fields." in key else key for key in plan.changes)
        lines += [f"write  {key} in {plan.settings.file}" for key in dict.fromkeys(keys)]
    if not has_signing_secret(plan.settings, plan.signing_secret):
        lines.append(f"write  the webhook's signing secret to {_secret_file(plan.settings)}")
    return lines


def has_signing_secret(settings: Settings, secret: str | None) -> bool:
    """Returns whether the settings hold this webhook signing secret."""
    held = settings.zendesk.signing_secret
    return held is not None and held.get_secret_value() == secret


def _secret_file(settings: Settings) -> Path:
    return settings.file.parent / (settings.secrets or "secrets") / _SIGNING_SECRET


def _record(work: SetupRun, say: Callable[[str], None]) -> None:
    settings, file = work.settings, _secret_file(work.settings)
    if work.changes:
        _edit(settings.file, work.changes)
    if not has_signing_secret(settings, work.signing_secret):
        write_private(file, work.signing_secret or "")
        # The settings may name no folder of secrets, or the environment may override it.
        if not has_signing_secret(UnfinishedSettings.load(settings.file), work.signing_secret):
            say(f"Set {variable_for(_SIGNING_SECRET)} for intake to what is in {file}.")


def _edit(file: Path, changes: Mapping[str, Any]) -> None:
    """Writes changes to the settings file in place, so a link, a mount and its mode all stay."""
    raw = read_file(file)
    document = tomlkit.parse(decode_text(raw, str(file)))
    for key, value in changes.items():
        *path, last = key.split(".")
        table: Any = document
        for part in path:
            if part not in table:
                table[part] = tomlkit.inline_table()
            table = table[part]
        table[last] = value
    with write_errors_as_bad_input(file):
        file.write_text(
            tomlkit.dumps(document), "utf-8", newline="\r\n" if b"\r\n" in raw else "\n"
        )
