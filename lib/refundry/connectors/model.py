"""Implements the language model port on an OpenAI-compatible server."""

import asyncio
import re
from contextlib import AsyncExitStack
from typing import Self, TypeVar

from openai import APIStatusError, AsyncOpenAI, omit
from pydantic import BaseModel

from refundry.ports.model import NoAnswer
from refundry.runtime.config.settings import ModelSettings
from refundry.runtime.telemetry.logs import log

M = TypeVar("M", bound=BaseModel)

# The SDK tries again after a 429, a 5xx or a lost connection, and honours Retry-After.
_RETRIES = 2


class ChatModel:
    """A model behind the chat completions API. Any failure counts as no answer."""

    def __init__(self, client: AsyncOpenAI, model: ModelSettings) -> None:
        self._client, self._model = client, model

    @classmethod
    async def open(cls, model: ModelSettings, api_key: str, resources: AsyncExitStack) -> Self:
        client = AsyncOpenAI(api_key=api_key, base_url=model.base_url, max_retries=_RETRIES)
        return cls(await resources.enter_async_context(client), model)

    async def ask(self, instructions: str, text: str, shape: type[M]) -> M | None:
        try:
            return await self.answer(instructions, text, shape)
        except NoAnswer as failure:
            log.warning("model_failed", error=str(failure))
            return None

    async def answer(self, instructions: str, text: str, shape: type[M]) -> M:
        """Returns the model's answer, or raises `NoAnswer`."""
        try:
            # The SDK's time-out is for each read, which a server that trickles never trips.
            async with asyncio.timeout(self._model.timeout.total_seconds()):
                completion = await self._client.chat.completions.parse(
                    model=self._model.name or "",
                    messages=[
                        {"role": "system", "content": instructions},
                        {"role": "user", "content": text},
                    ],
                    response_format=shape,
                    reasoning_effort=self._model.reasoning_effort or omit,
                    # Left out, the account's own setting decides whether the words are kept.
                    store=False,
                )
            parsed = completion.choices[0].message.parsed
        except APIStatusError as error:
            code = error.code if re.fullmatch(r"[\w.-]{1,60}", error.code or "") else ""
            raise NoAnswer(f"HTTP {error.status_code} {code}".strip()) from None
        except Exception as error:
            raise NoAnswer(type(error).__name__) from None
        if parsed is None:
            raise NoAnswer("refusal")
        return parsed
