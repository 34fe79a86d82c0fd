"""Opens the reader that the settings name. Each is imported only where it is used."""

from contextlib import AsyncExitStack
from pathlib import Path

from refundry.contracts.documents import BadInput
from refundry.runtime.config.settings import ModelSettings
from refundry.understanding.domain.prediction import Model
from refundry.understanding.local.reading_thread import on_reading_thread


async def open_model(
    settings: ModelSettings, folder: Path, resources: AsyncExitStack
) -> Model | None:
    """Opens the reader that the settings name, or returns None for the `pattern` reader.

    `folder` is where relative paths start.
    """
    if settings.reader == "pattern":
        return None
    if settings.reader == "local":
        from refundry.understanding.local.model_files import find_model
        from refundry.understanding.local.reader import LocalReader

        files = find_model(settings.name, folder)
        return await on_reading_thread(
            LocalReader.load, files, [folder / file for file in settings.examples]
        )

    from refundry.connectors.model import ChatModel
    from refundry.understanding.jobs.hosted_reader import ModelReader

    if settings.api_key is None:
        raise BadInput("model.api_key: missing; set REFUNDRY_MODEL__API_KEY")
    return ModelReader(
        await ChatModel.open(settings, settings.api_key.get_secret_value(), resources)
    )
