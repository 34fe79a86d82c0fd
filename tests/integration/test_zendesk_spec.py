"""What setup, the doctor and the services send, against Zendesk's published OpenAPI document."""

import gzip
import json
import re
from dataclasses import replace

import pytest
from jsonschema import Draft4Validator

from refundry.sandbox.processes import eventually
from refundry.sandbox.stores import ShopPlan
from tests.admin.new_deployment import new_deployment
from tests.integration.shop_driver import ShopDriver

# The document lacks the Webhooks API, and the conversation log, downloads, and the lists that are
# nested under a group or a user.
LEFT_OUT = re.compile(
    r"/api/v2/(webhooks.*|groups/\d+/memberships|users/\d+/(group_memberships|tickets/requested))"
    r"|/api/v2/tickets/\d+/conversation_log|/attachments/token/.*"
)
# It describes these objects, but does not attach them to the routes that take them.
OBJECTS = {
    "group": "GroupObject",
    "group_membership": "GroupMembershipObject",
    "ticket_field": "TicketFieldObject",
    "ticket_form": "TicketFormObject",
    "automation": "AutomationObject",
}


class Spec:
    def __init__(self, document):
        self.document = document
        ticket = document["components"]["schemas"]["TicketUpdateInput"]["properties"]
        # Two faults of the document. It takes a field's definition for its value, against its own
        # examples; and it has no null assignee, which is how a ticket is unassigned.
        ticket["custom_fields"]["items"] = {"type": "object", "required": ["id", "value"]}
        ticket["assignee_id"] = {"type": ["integer", "null"]}

    def route_of(self, call):
        matching = (
            p
            for p in self.document["paths"]
            if re.fullmatch(re.sub("{.*?}", "[^/]+", p), call.path)
        )
        return min(matching, key=lambda path: path.count("{"), default=None)

    def faults(self, call):
        route = self.document["paths"][self.route_of(call)]
        if (operation := route.get(call.method.lower())) is None:
            return [f"no {call.method} on {call.path}"]
        checks = []
        for parameter in map(
            self._resolved, route.get("parameters", []) + operation.get("parameters", [])
        ):
            if parameter["in"] == "query" and (value := call.query.get(parameter["name"])):
                is_number = parameter["schema"].get("type") == "integer" and value.isdigit()
                checks.append((parameter["schema"], int(value) if is_number else value))
        if content := operation.get("requestBody", {}).get("content", {}).get("application/json"):
            checks.append((content["schema"], call.body))
        elif isinstance(call.body, dict) and (kind := next(iter(call.body))) in OBJECTS:
            schema = self.document["components"]["schemas"][OBJECTS[kind]]
            # An update brings only what changes.
            required = schema.get("required", []) if call.method == "POST" else []
            known = {"additionalProperties": False, "required": required}
            checks.append((schema | known, call.body[kind]))
        return [
            f"{call.method} {call.path}: {error.message}"
            for schema, value in checks
            for error in Draft4Validator(
                schema | {"components": self.document["components"]}
            ).iter_errors(value)
        ]

    def _resolved(self, parameter):
        name = parameter.get("$ref", "").rpartition("/")[2]
        return self.document["components"]["parameters"].get(name, parameter)

    def check(self, calls):
        """Returns the routes that were used."""
        covered = [call for call in calls if not LEFT_OUT.fullmatch(call.path)]
        assert [call.path for call in covered if not self.route_of(call)] == []
        assert [fault for call in covered for fault in self.faults(call)] == []
        return {f"{call.method} {self.route_of(call).removeprefix('/api/v2')}" for call in covered}


@pytest.fixture(scope="module")
def spec(outside):
    file = outside("specs/zendesk-support.openapi.json.gz")
    return Spec(json.loads(gzip.decompress(file.read_bytes())))


async def test_what_setup_and_the_doctor_send_fits_the_spec(spec, tmp_path):
    async with new_deployment(tmp_path) as ana:
        await ana.set_up()
        mendable = ("ticket_field", "ticket_form", "trigger", "automation", "macro", "view")
        for kind in mendable:
            list(ana.admin.objects[kind].values())[-1]["active"] = False
        await ana.set_up()
        await ana.doctor("--write", "--yes")
        ana.go_live()
        await ana.set_up()
        for more in ((), ("--delete",)):
            assert (await ana.run("zendesk", "undo", "--yes", *more))[0] == 0
    used = spec.check(ana.zendesk.calls)
    assert {f"POST /{kind}s" for kind in (*mendable, *OBJECTS)} <= used
    assert {f"PUT /{kind}s/{{{kind}_id}}" for kind in mendable} <= used

    assert {f"DELETE /{kind}s/{{{kind}_id}}" for kind in (*mendable, "group")} <= used
    assert {"POST /imports/tickets", "POST /uploads", "GET /triggers/definitions"} <= used

    for kind, wrong in [("trigger", {"title": 1}), ("group", {"name": "A", "colour": "red"})]:
        sent = ana.zendesk.calls_to(f"POST /api/v2/{kind}s")[0]
        assert spec.faults(replace(sent, body={kind: wrong}))


async def test_what_the_services_send_fits_the_spec(spec, deploy):
    plans = {"shop": ShopPlan("academy", backend="stripe")}
    async with deploy(plans, settings={"zendesk": {"catch_up_every": "1s"}}) as system:
        shop = ShopDriver(system, "shop")
        paid, reviewed = shop.ask(shop.sell()), shop.ask(shop.sell("280.00"))
        shop.order_store.dispute(shop.sell(), "product_not_received", None, "needs_response")
        await shop.reaches(paid, "completed")
        await shop.reaches(reviewed, "in_review")
        await system.idle()
        shop.helpdesk.click(reviewed, shop.helpdesk.approver, "approve")
        shop.helpdesk.reply(paid, "That was the wrong card.")
        await shop.reaches(reviewed, "completed")
        await shop.reaches(paid, "in_review")
        await eventually("a catch-up", lambda: system.zendesk.calls_to("GET .*/incremental/.*"))
    assert spec.check(system.zendesk.calls) >= {
        "POST /oauth/tokens",
        "POST /tickets",
        "POST /uploads",
        "PUT /tickets/{ticket_id}",
        "GET /tickets/{ticket_id}/audits",
        "GET /users/search",
        "GET /incremental/tickets/cursor",
    }
