"""Checks a shop's EasyPost account, without making a shipment."""

from contextlib import AsyncExitStack

from refundry.admin.doctor.findings import CheckFailed, Finding, run_check
from refundry.connectors.easypost.labels import EasyPostLabels
from refundry.runtime.config.settings import Settings

_NO_SUCH_SHIPMENT = "refundry-doctor-0"
_TEST_KEY_PREFIX = "EZTK"


async def check_labels(settings: Settings, name: str) -> list[Finding]:
    if settings.shops[name].labels is None:
        return []
    mend = f"Check shops.{name}.labels and its secrets against docs/returns.md."
    return [await run_check(f"labels {name}", _easypost(settings, name), mend)]


async def _easypost(settings: Settings, name: str) -> str:
    key, live = f"shops.{name}.labels.api_key", f"shops.{name}.backend.live"
    settings.secret(f"shops.{name}.labels.webhook_secret")
    async with AsyncExitStack() as resources:
        await EasyPostLabels.open(settings, name, resources).find(_NO_SUCH_SHIPMENT)
    is_test = settings.secret(key).startswith(_TEST_KEY_PREFIX)
    if is_test:
        result = "none is bought" if settings.shops[name].backend.live else "they are only samples"
        mend = f"For real customers, put a production key in {key} and set {live} = true."
        raise CheckFailed(f"the key is for test labels, so {result}", mend, "warn")
    if not settings.shops[name].backend.live:
        raise CheckFailed("a real label would not be bought", f"Set {live} = true.", "warn")
    return "EasyPost takes the key, and intake has the webhook's secret"
