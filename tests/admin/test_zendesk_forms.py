"""What setup does to the shop's own forms, and how it is undone."""

import copy

import pytest

from refundry.admin.doctor.zendesk import check_zendesk
from refundry.runtime.config.settings import load_settings
from refundry.sandbox.simulators.base import answer
from refundry.sandbox.simulators.zendesk.account import Invalid
from tests.admin.new_deployment import new_deployment

OURS, DEFAULT = "Refundry (homewares)", "Default Ticket Form"


@pytest.fixture
async def ana(tmp_path):
    async with new_deployment(tmp_path) as someone:
        yield someone


def seen_by_customers(ana):
    fields = ana.admin.objects["ticket_field"]
    shown = {int(id_) for id_, field in fields.items() if field.get("visible_in_portal")}
    forms = ana.admin.objects["ticket_form"].values()
    public = (form for form in forms if form["active"] and form["end_user_visible"])
    return {form["name"]: shown & set(form["ticket_field_ids"]) for form in public}


async def undo(ana, *more):
    status, said = await ana.run("zendesk", "undo", "--yes", *more)
    assert status == 0, said
    return said


async def test_a_plan_that_is_too_small_is_named_before_anything_is_made(ana):
    ana.admin.large_plan = False
    status, said = await ana.run("zendesk", "setup", "--yes")
    assert (status, ana.writes()) == (2, [])
    assert "lacks the Brand condition in triggers and several ticket forms" in said


@pytest.mark.parametrize("joins", ["only_form", "default_form"])
async def test_in_shadow_customers_see_no_change_at_any_moment_even_if_setup_is_cut_off(ana, joins):
    ana.admin.new_fields_join = joins
    before, moments, on_change = (
        copy.deepcopy(ana.made("ticket_form", DEFAULT)),
        [],
        ana.admin.on_change,
    )
    ana.admin.on_change = lambda: (on_change(), moments.append(seen_by_customers(ana)))
    ana.zendesk.inject("PUT /api/v2/ticket_forms/.*", answer(503))
    assert (await ana.run("zendesk", "setup", "--yes"))[0] == 2
    await ana.set_up()
    assert moments == [{DEFAULT: set()}] * len(moments) != []
    if joins == "only_form":
        assert ana.made("ticket_form", DEFAULT) == before


async def test_once_live_the_form_is_public_and_an_email_has_the_reviewers_fields(ana):
    await ana.set_up()
    mail = ana.helpdesk.submit("ana@example.com", form=None)
    with pytest.raises(Invalid):
        ana.helpdesk.click(mail, ana.helpdesk.approver, "reject", reason="other")
    ana.go_live()
    (failed,) = [f for f in await check_zendesk(load_settings(ana.file)) if f.status != "ok"]
    assert "add the reviewers' fields" in failed.detail

    await ana.set_up()
    ana.helpdesk.click(mail, ana.helpdesk.approver, "reject", amount="1", reason="other")
    seen = seen_by_customers(ana)
    assert (seen[DEFAULT], ana.account.fields.order in seen[OURS]) == (set(), True)


async def test_a_form_that_was_made_public_in_shadow_is_neither_hidden_nor_changed(ana):
    await ana.set_up()
    form = ana.made("ticket_form", OURS)
    form["end_user_visible"] = True
    form["ticket_field_ids"].remove(ana.account.fields.amount)
    ana.zendesk.calls.clear()
    assert ("left as it is until" in await ana.set_up(), ana.writes()) == (True, [])


async def test_undo_asks_first_puts_back_the_shops_own_and_loses_no_value_unless_told_to(ana):
    billing = ana.admin.save("group", {"name": "Billing"})["id"]
    ana.edit("time_zone =", f"review_group_id = {billing}\ntime_zone =")
    before, groups = copy.deepcopy(ana.admin.objects), ana.helpdesk.approver.groups
    ana.go_live()
    await ana.set_up()
    ticket = ana.helpdesk.submit("ana@example.com", form={"order": "#2001"})
    ana.made("macro", "Refundry::Reject")["title"] = "Say no"
    ana.zendesk.calls.clear()
    status, said = await ana.run("zendesk", "undo", typed="n\n")
    assert (status, ana.writes(), 'delete macro "Say no"' in said) == (1, [], True)

    ana.zendesk.inject("DELETE /api/v2/macros/.*", answer(503))
    assert "Run undo again" in (await ana.run("zendesk", "undo", "--yes"))[1]
    await undo(ana)
    active = {
        kind: {id_: one for id_, one in objects.items() if one["active"]}
        for kind, objects in ana.admin.objects.items()
    }
    assert {kind for kind in before if active[kind] != before[kind]} == {
        "group",
        "group_membership",
    }
    assert (ana.helpdesk.approver.groups, list(ticket.fields.values())) == (groups, ["#2001"])
    assert await undo(ana) == "Nothing to do.\n"

    await ana.set_up()
    assert (ticket.fields, ana.account.fields.order in seen_by_customers(ana)[OURS]) == (
        {ana.settings()["zendesk"]["fields"]["order"]: "#2001"},
        True,
    )
    assert '"Refundry: Order number": every ticket loses its value' in await undo(ana, "--delete")
    left = ana.admin.objects | {"group_membership": {}}
    assert (left, ticket.fields) == (before, {})


async def test_undo_leaves_what_another_deployment_shares(ana):
    await ana.set_up()
    ana.admin.save("webhook", {"name": "Refundry (staging)"})
    shared = copy.deepcopy([ana.admin.objects[kind] for kind in ("ticket_field", "macro")])
    assert "another deployment uses them" in await undo(ana, "--delete")
    assert [ana.admin.objects[kind] for kind in ("ticket_field", "macro")] == shared
    assert [one["name"] for one in ana.admin.objects["webhook"].values()] == ["Refundry (staging)"]
