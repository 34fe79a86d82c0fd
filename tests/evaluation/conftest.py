"""The shop whose past is imported."""

from contextlib import AsyncExitStack
from datetime import timedelta

import pytest
import tomli_w

from refundry.rules.presets import ORDER_PATTERNS
from refundry.runtime.config.settings import variable_for
from refundry.sandbox.simulators.zendesk.api import SimulatedZendesk
from refundry.sandbox.simulators.zendesk.brand import SimulatedBrand
from refundry.sandbox.stores import SandboxShop, ShopPlan
from tests.evaluation.past import Past


@pytest.fixture
async def past_of(tmp_path, monkeypatch):
    # It would bind the whole process's log to this one run's captured output.
    monkeypatch.setattr("refundry.runtime.telemetry.logs.configure_logging", lambda *_: None)
    monkeypatch.setattr("refundry.admin.evaluation.retries.back_off", lambda *_: timedelta(0))
    async with AsyncExitStack() as resources:

        async def made(preset="academy", backend="http", *, set_up=True):
            zendesk = await resources.enter_async_context(SimulatedZendesk())
            zendesk.webhooks.withheld, zendesk.export_withholds = [], timedelta(0)
            helpdesk = SimulatedBrand(zendesk, "academy")
            store = await SandboxShop.open(
                "academy", ShopPlan(backend=backend), helpdesk, resources
            )
            shop = {
                "brand_id": helpdesk.brand_id,
                "form_id": helpdesk.form_id,
                "review_group_id": helpdesk.review_group,
                "order_pattern": ORDER_PATTERNS["academy"],
                "policy": "policy.toml",
                "backend": store.backend_values(),
            }
            settings = {
                "kafka": {"brokers": "kafka.invalid:9092"},
                "postgres": {"url": "postgresql://postgres.invalid/refundry"},
                "zendesk": {
                    "url": zendesk.url,
                    "user_id": zendesk.refundry.id,
                    "fields": zendesk.account.fields.model_dump(),
                    "intake": {"client_id": "intake", "client_secret": zendesk.client_secret},
                },
                "shops": {"academy": shop},
            }
            if not set_up:
                del settings["kafka"], settings["postgres"]
                del settings["zendesk"]["user_id"], settings["zendesk"]["fields"]
                del shop["brand_id"], shop["form_id"], shop["review_group_id"]
            # The local model takes seconds to load, and has tests of its own.
            settings["model"] = {"reader": "pattern"}
            (tmp_path / "refundry.toml").write_text(tomli_w.dumps(settings))
            (tmp_path / "policy.toml").write_text(f'preset="{preset}"\nversion="1"\nauthor="me"')
            for key, secret in store.secrets_of("decision").items():
                monkeypatch.setenv(variable_for(key), secret)
            return Past(zendesk, store, tmp_path)

        yield made


@pytest.fixture
async def past(past_of):
    return await past_of()
