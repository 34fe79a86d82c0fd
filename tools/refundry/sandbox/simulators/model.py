"""An OpenAI-compatible server that says whatever it has been told to."""

import json
from typing import Any

from aiohttp import web

from refundry.sandbox.simulators.base import Simulator


def completion(content: str | None, finish: str = "stop", refusal: str | None = None) -> Any:
    """Builds a chat completion with one choice."""
    message = {"role": "assistant", "content": content, "refusal": refusal}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": "simulated",
        "choices": [{"index": 0, "finish_reason": finish, "message": message}],
    }


class SimulatedModel(Simulator):
    """Answers every request with `reading`."""

    def __init__(self) -> None:
        super().__init__()
        self.reading: dict[str, Any] = {}
        self.app.router.add_post("/v1/chat/completions", self._complete)

    async def _complete(self, request: web.Request) -> web.Response:
        wanted = (await request.json()).get("response_format", {}).get("json_schema", {})
        if not wanted.get("strict"):
            return web.json_response({"error": {"message": "strict schema expected"}}, status=400)
        unsure: dict[str, Any] = {
            **dict.fromkeys(("order_number", "amount", "address")),
            "labels": [],
            "agrees_to": [],
            "clauses": [],
            "answer": "unrelated",
            "asks_question": False,
            "confidence": 0.0,
        }
        return web.json_response(completion(json.dumps(unsure | self.reading)))
