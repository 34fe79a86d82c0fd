"""Opens the reader that the settings name. Each is imported only where it is used."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path

from refundry.contracts.documents import BadInput
from refundry.runtime.settings import Model as ModelSettings
from refundry.understanding.guess import Model


async def open_model(
    settings: ModelSettings | None, folder: Path, resources: AsyncExitStack
) -> Model | None:
    """None for the `pattern` reader. `folder` is where relative paths start."""
    if settings is None or settings.reader == "pattern":
        return None
    if settings.reader == "local":
        from refundry.understanding.local.reader import DEFAULT_MODEL, LocalReader

        name = settings.name or DEFAULT_MODEL
        source = str(folder / name) if (folder / name).is_dir() else name
        return await asyncio.to_thread(
            LocalReader.load, source, [folder / f for f in settings.examples]
        )

    from refundry.connectors.model import ChatModel
    from refundry.understanding.model import ModelReader

    if settings.api_key is None:
        raise BadInput("model.api_key: missing; set REFUNDRY_MODEL__API_KEY")
    return ModelReader(
        await ChatModel.open(settings, settings.api_key.get_secret_value(), resources)
    )
