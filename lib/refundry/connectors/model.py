"""An OpenAI-compatible server. It may be wrong, slow or absent: any failure is simply no answer."""

import asyncio
from contextlib import AsyncExitStack
from typing import Self, TypeVar

from openai import AsyncOpenAI
from pydantic import BaseModel

from refundry.runtime.logs import log
from refundry.runtime.settings import Model

M = TypeVar("M", bound=BaseModel)


class ChatModel:
    def __init__(self, client: AsyncOpenAI, model: Model) -> None:
        self._client, self._model = client, model

    @classmethod
    async def open(cls, model: Model, api_key: str, resources: AsyncExitStack) -> Self:
        client = AsyncOpenAI(api_key=api_key, base_url=model.base_url, max_retries=0)
        return cls(await resources.enter_async_context(client), model)

    async def ask(self, instructions: str, text: str, shape: type[M]) -> M | None:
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
                )
            parsed = completion.choices[0].message.parsed
        except Exception as error:
            log.warning("model_failed", error=type(error).__name__)
            return None
        if parsed is None:
            log.warning("model_failed", error="refusal")
        return parsed
