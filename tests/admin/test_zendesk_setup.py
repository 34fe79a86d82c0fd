import copy
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta

import pytest
import tomli_w

from refundry.admin.zendesk.desired_state import FIELDS
from refundry.connectors.zendesk.client import ZendeskClient
from refundry.contracts.codes import ClickAction
from refundry.intake.domain.audits import AuditReader
from refundry.runtime.config.settings import ZendeskFields, load_settings
from refundry.sandbox.processes import eventually
from refundry.sandbox.simulators.base import answer, lose_reply
from refundry.sandbox.simulators.zendesk.business_rules import RuleContext, changes_by
from tests.admin.new_deployment import TEAM, new_deployment

TELL = "Refundry: tell intake (homewares)"
FORM = {"order": "#2001", "request": "refund", "reason": "damaged"}


@pytest.fixture
async def ana(tmp_path):
    async with new_deployment(tmp_path) as someone:
        yield someone


@pytest.fixture
async def ready(ana):
    await ana.set_up()
    ana.zendesk.calls.clear()
    return ana


@pytest.fixture
async def notifier(ready):
    async with AsyncExitStack() as resources:
        yield await ZendeskClient.open(load_settings(ready.file), "notifier", resources)


def later(**span):
    return datetime.now(UTC) + timedelta(**span)


@pytest.mark.parametrize("typed", ["n\n", ""])
async def test_it_shows_its_plan_and_does_nothing_unless_told_to(ana, typed):
    before = ana.file.read_bytes()
    status, said = await ana.run("zendesk", "setup", typed=typed)
    assert (status, ana.writes(), ana.file.read_bytes()) == (1, [], before)
    assert f'create trigger "{TELL}"' in said


async def test_it_does_what_it_planned_and_a_second_run_has_nothing_to_do(ana):
    ana.admin.page_size, before = 4, ana.file.read_text()
    status, said = await ana.run("zendesk", "setup", *TEAM, typed="y\n")
    assert (status, len(ana.zendesk.calls_to("POST /api/.*"))) == (0, said.count("  create "))
    assert set(before.splitlines()) < set(ana.file.read_text().splitlines())

    settings, (sender,) = load_settings(ana.file), ana.admin.senders.values()
    assert FIELDS.keys() == ZendeskFields.model_fields.keys()
    assert (settings.zendesk.fields, settings.zendesk.user_id) == (
        ZendeskFields(**dict(ana.account.fields)),
        ana.zendesk.refundry.id,
    )
    reviewers = settings.shops["homewares"].reviewers
    assert reviewers.approver_groups[0] in ana.helpdesk.approver.groups
    assert reviewers.owner_groups[0] in set(ana.helpdesk.owner.groups) - set(
        ana.helpdesk.approver.groups
    )
    assert settings.secret("zendesk.signing_secret") == sender.secret
    assert sender.secret not in said + ana.file.read_text()

    ana.zendesk.calls.clear()
    assert (await ana.set_up(), ana.writes()) == ("Nothing to do.\n", [])


BY_HAND = """\
kafka.brokers = "kafka.example:9092"
postgres = {{url = "postgresql://db.example/refundry"}}
zendesk.url = "{zendesk}" # Ours.
zendesk.webhook_url = "{intake}"
zendesk.intake.client_id = "refundry"
zendesk.notifier = {{client_id = "refundry"}}
[shops.homewares.backend]
kind = "shopify"
url = "https://shop.example"
[listen]
[shops.homewares]
order_pattern = '#\\d+'
policy = "homewares.policy.toml"
"""


async def test_a_file_laid_out_by_hand_with_no_folder_of_secrets_is_completed_too(ana):
    text = BY_HAND.format(zendesk=ana.zendesk.url, intake=ana.intake.url)
    ana.file.write_text(text, "utf-16")
    secret = ana.zendesk.client_secret
    env = {f"REFUNDRY_ZENDESK__{party}__CLIENT_SECRET": secret for party in ("INTAKE", "NOTIFIER")}
    status, said = await ana.run("zendesk", "setup", "--yes", env=env)
    assert (status, "Set REFUNDRY_ZENDESK__SIGNING_SECRET for intake" in said) == (0, True)
    settings = load_settings(ana.file)
    shop = settings.shops["homewares"]
    assert (dict(settings.zendesk.fields), shop.form_id) == (
        dict(ana.account.fields),
        ana.helpdesk.form_id,
    )
    assert shop.reviewers.approver_groups == (ana.helpdesk.review_group,)
    assert "# Ours." in ana.file.read_text()


async def test_it_touches_nothing_else(ana):
    theirs = {"conditions": {"all": []}, "actions": []}
    personal = {"title": "Refundry::Approve", "restriction": {"type": "User", "id": 7}}
    group = ana.admin.save("group", {"name": "Billing"})
    field = ana.admin.save("ticket_field", {"type": "regexp", "title": "Order"})
    ana.admin.save("trigger", {"title": "Notify requester", **theirs})
    ana.admin.save("macro", personal | {"actions": []})
    ana.edit("[zendesk.fields]", f"[zendesk.fields]\norder = {field['id']}")
    ana.edit("time_zone =", f"review_group_id = {group['id']}\ntime_zone =")
    before = copy.deepcopy(ana.admin.objects)

    assert 'Your own field "Order" (type, ' in await ana.set_up()
    for kind, objects in before.items():
        assert objects.items() <= ana.admin.objects[kind].items()
    theirs = {id_ for objects in before.values() for id_ in objects}
    assert theirs.isdisjoint(call.path.rpartition("/")[2] for call in ana.writes())
    assert ana.made("ticket_field", "Refundry: Order number") is None
    assert field["id"] in ana.made("ticket_form", "Refundry (homewares)")["ticket_field_ids"]
    assert ana.settings()["shops"]["homewares"]["reviewers"]["approver_groups"] == [group["id"]]


async def test_it_mends_its_own_objects_and_keeps_what_the_shop_added(ready):
    wanted = copy.deepcopy(ready.admin.objects)
    ready.made("trigger", TELL)["conditions"]["all"].pop()
    ready.made("webhook", "Refundry")["status"] = "inactive"
    ready.made("view", "Refundry: to review (homewares)")["active"] = False
    ready.made("ticket_field", "Refundry: Review action")["editable_in_portal"] = True
    reason = ready.made("ticket_field", "Refundry: Reason")
    reason["title_in_portal"] = "¿Por qué?"
    reason["custom_field_options"][0] = {"name": "Too late", "value": "too_late"}
    (sender,) = ready.admin.senders.values()
    sender.secret = "a secret that was reset"

    assert (await ready.set_up()).count("  mend ") == len(ready.writes()) == 5
    reason = ready.made("ticket_field", "Refundry: Reason")
    tags = {option["value"] for option in reason["custom_field_options"]}
    assert {"too_late", "refundry_reason_damaged"} < tags
    assert reason["title_in_portal"] == "¿Por qué?"
    wanted["ticket_field"][str(reason["id"])] = reason
    assert ready.admin.objects == wanted
    assert load_settings(ready.file).secret("zendesk.signing_secret") == sender.secret


async def test_an_older_account_gains_the_new_field_and_options_and_loses_nothing(ready):
    variant = ready.made("ticket_field", "Refundry: Size or colour that you would like")
    del ready.admin.objects["ticket_field"][str(variant["id"])]
    ready.file.write_text(ready.file.read_text().replace(f"variant = {variant['id']}\n", ""))
    assert load_settings(ready.file).zendesk.fields.variant is None
    newer = ("exchange", "cancel_items", "wrong_item", "missing_item")
    dropdowns = ("Refundry: Request", "Refundry: Reason")

    def options():
        fields = (ready.made("ticket_field", name) for name in dropdowns)
        return {option["value"] for field in fields for option in field["custom_field_options"]}

    wanted = options()
    for field in (ready.made("ticket_field", name) for name in dropdowns):
        older = (o for o in field["custom_field_options"] if not o["value"].endswith(newer))
        field["custom_field_options"] = list(older)
    assert len(wanted - options()) == len(newer)

    await ready.set_up()
    variant = ready.made("ticket_field", "Refundry: Size or colour that you would like")
    assert (options(), load_settings(ready.file).zendesk.fields.variant) == (wanted, variant["id"])


async def test_a_rule_that_zendesk_spells_differently_has_not_drifted(ready):
    conditions = ready.made("trigger", TELL)["conditions"]
    conditions["all"] = [c | {"value": int(c["value"])} for c in reversed(conditions["all"])]
    assert await ready.set_up() == "Nothing to do.\n"


async def test_a_deleted_group_is_replaced_wherever_it_was_named(ready):
    ready.made("group", "Refundry review (homewares)").update(deleted=True, name="gone")
    await ready.set_up()
    group = ready.made("group", "Refundry review (homewares)")["id"]
    shop = ready.settings()["shops"]["homewares"]
    assert (shop["review_group_id"], shop["reviewers"]["approver_groups"]) == (group, [group])
    ticket = ready.helpdesk.submit("ana@example.com", form=FORM)
    ready.admin.run_automations(later(hours=2))
    assert ticket.properties["group_id"] == group


@pytest.mark.parametrize("fault", [lose_reply, answer(429), answer(422, {"error": "Invalid"})])
async def test_an_interrupted_run_is_finished_by_the_next_with_nothing_made_twice(ana, fault):
    ana.zendesk.inject("POST /api/v2/triggers", fault)
    status, said = await ana.run("zendesk", "setup", "--yes")
    assert (status, "Run setup again" in said) == (2, True)
    await ana.set_up()
    counts = [len(ana.admin.objects[kind]) for kind in ("trigger", "webhook", "group", "macro")]
    assert counts == [4, 1, 2, 5]


async def test_each_shop_gets_its_own_form_and_rules_and_a_brand_is_never_guessed(ready):
    brand = ready.admin.save("brand", {"name": "Classes"})["id"]
    (ready.folder / "classes.toml").write_text('preset = "academy"\nversion = "1"\nauthor = "a"')
    second = {"order_pattern": "C[0-9]+", "policy": "classes.toml"}
    with ready.file.open("a") as file:
        file.write(tomli_w.dumps({"shops": {"classes": second}}))
        file.write(f'backend.url = "{ready.shop.url}"\n')
    status, said = await ready.run("zendesk", "setup", "--yes")
    assert (status, ready.writes()) == (2, [])
    assert (
        f"shops.classes.brand_id: give each shop its own brand, from: {ready.helpdesk.brand_id}"
        in said
    )

    ready.edit("[shops.classes]", f"[shops.classes]\nbrand_id = {brand}")
    await ready.set_up()
    settings = load_settings(ready.file)
    forms = [ready.admin.objects["ticket_form"][str(s.form_id)] for s in settings.shops.values()]
    asks_address = [settings.zendesk.fields.address_city in f["ticket_field_ids"] for f in forms]
    assert (asks_address, len(ready.admin.objects["trigger"])) == ([True, False], 6)
    assert await ready.set_up() == "Nothing to do.\n"


async def test_what_stands_in_its_way_is_named_before_anything_is_made(ana):
    async def refusal(*more, env=None):
        status, said = await ana.run("zendesk", "setup", "--yes", *more, env=env)
        assert (status, ana.writes()) == (2, [])
        return said

    assert "no agent with the address x@example.com" in await refusal("--owner", "x@example.com")
    assert "Refundry's own user" in await refusal("--approver", ana.zendesk.refundry.email)
    wrong = {"REFUNDRY_ZENDESK__INTAKE__CLIENT_SECRET": "wrong"}
    assert "zendesk.intake: cannot log in: Zendesk answered 401" in await refusal(env=wrong)
    example = {"REFUNDRY_ZENDESK__WEBHOOK_URL": "https://refundry.example"}
    assert "zendesk.webhook_url: is still an example" in await refusal(env=example)
    ana.admin.save("ticket_field", {"type": "integer", "title": "Refundry: Order number"})
    assert "is not of the type text" in await refusal()
    ana.admin.save("ticket_field", {"type": "text", "title": "Refundry: Order number"})
    assert 'has 2 of the field "Refundry: Order number"' in await refusal()
    ana.zendesk.token_is_an_administrators = False
    assert "must belong to an administrator" in await refusal()


async def test_everyone_but_refundry_fires_the_trigger(ready, notifier):
    (sender,) = ready.admin.senders.values()

    async def write_in_every_way():
        reply = {"comment": {"body": "Hello.", "public": True}, "status": "pending"}
        await notifier.update((await notifier.history(ticket.id)).ticket, reply)
        await notifier.add_tags(ticket.id, [f"tag{len(ticket.audits)}"])
        alert = {"comment": {"body": "A break."}, "brand_id": ready.helpdesk.brand_id}
        await notifier.create_once(f"key{len(ticket.audits)}", alert)

    ticket = ready.helpdesk.submit("ana@example.com", form=FORM)
    ready.helpdesk.reply(ticket, "Any news?")
    ready.helpdesk.click(ticket, ready.helpdesk.approver, "approve")
    ready.account.create(ready.helpdesk.outsider, {"brand_id": 1}, {"channel": "web"})
    await write_in_every_way()
    assert (len(ready.writes()), sender.sent) == (3, {ticket.id: 3})
    await eventually("the webhooks", lambda: len(ready.intake.calls) == 3)
    assert {(c.path, c.body["ticket_id"]) for c in ready.intake.calls} == {
        ("/webhooks/zendesk", str(ticket.id))
    }

    # It is the trigger's own condition that spares us, and no habit of the simulator.
    conditions = ready.made("trigger", TELL)["conditions"]
    conditions["all"] = [one for one in conditions["all"] if one["field"] != "role"]
    await write_in_every_way()
    assert sender.sent.total() == 6


async def test_the_automation_hands_over_only_what_nobody_has_after_an_hour(ready, notifier):
    untagged, tagged, solved = (
        ready.helpdesk.submit("ana@example.com", form=FORM) for _ in range(3)
    )
    email = ready.helpdesk.submit("ana@example.com", "Are you open on Sunday?", form=None)
    await notifier.add_tags(tagged.id, ["refundry_waiting"])
    agent = ready.helpdesk.outsider
    ready.account.change(solved, agent, {"status": "solved", "assignee_id": agent.id})

    def in_the_view():
        view = ready.made("view", "Refundry: to review (homewares)")
        return [t for t in (untagged, tagged, solved, email) if RuleContext(t, later()).meets(view)]

    ready.admin.run_automations(later(minutes=59))
    assert in_the_view() == []
    ready.admin.run_automations(later(minutes=61))
    assert (in_the_view(), "refundry_unattended" in untagged.tags) == ([untagged], True)
    review_group = ready.settings()["shops"]["homewares"]["review_group_id"]
    groups = [ticket.properties["group_id"] for ticket in (untagged, tagged, solved, email)]
    assert groups == [review_group, None, None, None]

    # Intake still reads it, and a reviewer who passes it on does not get it back.
    reader = AuditReader(await notifier.history(untagged.id), load_settings(ready.file).zendesk)
    assert [entry.form.order for entry in reader.entries(after=0)] == ["#2001"]
    ready.account.change(untagged, agent, {"group_id": agent.groups[0]})
    ready.admin.run_automations(later(hours=2))
    assert in_the_view() == []


async def test_the_automation_leaves_a_shadow_ticket_where_it_is(ready, notifier):
    ticket = ready.helpdesk.submit("ana@example.com", form=FORM)
    await notifier.add_tags(ticket.id, ["refundry_shadow"])
    ready.admin.run_automations(later(minutes=61))
    assert (ticket.properties["group_id"], "refundry_unattended" in ticket.tags) == (None, False)


async def test_a_follow_up_is_handed_over_despite_the_tags_that_it_inherits(ready, notifier):
    closed = ready.helpdesk.submit("ana@example.com", form=FORM, tags=["vip"])
    await notifier.add_tags(closed.id, ["refundry_completed"])
    ready.account.change(closed, ready.helpdesk.outsider, {"status": "closed"})
    follow_up = ready.helpdesk.follow_up(closed, "The money never came.")
    ready.admin.run_automations(later(minutes=61))
    assert follow_up.properties["group_id"] == ready.helpdesk.review_group
    assert ("vip" in follow_up.tags, "refundry_completed" in closed.tags) == (True, True)


async def test_intake_reads_each_macro_as_its_click(ready, notifier):
    ticket = ready.helpdesk.submit("ana@example.com", form=FORM)
    for macro in ready.admin.objects["macro"].values():
        ready.account.change(ticket, ready.helpdesk.approver, changes_by(macro, ticket))
    reader = AuditReader(await notifier.history(ticket.id), load_settings(ready.file).zendesk)
    assert [click.action for click in reader.entries(after=1)] == list(ClickAction)
