"""Sends an operator's command through intake, and waits for decision's receipt."""

import asyncio
import json
from datetime import timedelta

from refundry.connectors.http import Answer, Http, Unavailable
from refundry.contracts.documents import BadInput
from refundry.contracts.operations import OperationAnswered
from refundry.intake.operations import OperationRequest

_ASK_AGAIN_S = 0.2


async def operate(
    url: str, token: str, request: OperationRequest, patience: timedelta
) -> OperationAnswered:
    """Repeating the request is safe: intake knows it by its id."""
    accepted, trouble = False, "intake did not answer"
    async with Http("intake", timedelta(seconds=5), token) as http:
        try:
            async with asyncio.timeout(patience.total_seconds()):
                while True:
                    try:
                        answer = await _post(http, url, request)
                    except Unavailable as error:
                        trouble = error.cause
                    else:
                        if answer.status == 200:
                            return answer.parse(OperationAnswered)
                        accepted = True
                    await asyncio.sleep(_ASK_AGAIN_S)
        except TimeoutError:
            pass
    if accepted:
        raise BadInput(
            "Intake has stored the command, but decision has not confirmed it. "
            "It takes effect when decision reads it."
        )
    raise BadInput(f"{url}: {trouble}. The command may not have been stored; run it again.")


async def _post(http: Http, url: str, request: OperationRequest) -> Answer:
    answer = await http.request(
        "POST", f"{url.rstrip('/')}/operations", body=request.model_dump(mode="json")
    )
    if 400 <= answer.status < 500:
        try:
            cause = json.loads(answer.body)["detail"]
        except (ValueError, KeyError, TypeError):
            cause = "is that intake's address?"
        raise BadInput(f"{url} refused the command ({answer.status}): {cause}")
    if not answer.ok:
        raise answer.unexpected()
    return answer
