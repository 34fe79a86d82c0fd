"""Finds an embedding model's files, in a folder or on Hugging Face."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from refundry.contracts.documents import BadInput

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# The examples were tuned with these very weights, and a push to the hub must not change readings.
_REVISIONS = {DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}

_TOKENIZER = ("tokenizer.json",)
# Quantised weights come first: they take a quarter of the memory.
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class ModelFiles:
    tokenizer: Path
    weights: Path


def find_model(model: str) -> ModelFiles:
    folder = Path(model)
    try:
        if model and folder.is_dir():
            return _files(model, lambda name: folder / name if (folder / name).is_file() else None)
    except OSError as error:
        raise BadInput(f"{model}: cannot be read: {error.strerror}") from None
    if not _HUB_NAME.fullmatch(model):
        raise BadInput(f'"{model}": neither a folder nor a Hugging Face name like {DEFAULT_MODEL}')
    try:
        # Once it has been fetched, a model loads without the network, and stays the same.
        return _files(model, lambda name: _from_hub(model, name, download=False))
    except BadInput:
        return _files(model, lambda name: _from_hub(model, name, download=True))


def is_at_hand(model: str) -> bool:
    """Whether a model on Hugging Face has been fetched already."""
    try:
        _files(model, lambda name: _from_hub(model, name, download=False))
    except BadInput:
        return False
    return True


def _files(model: str, find: Callable[[str], Path | None]) -> ModelFiles:
    def first_of(names: Sequence[str]) -> Path:
        if path := next(filter(None, map(find, names)), None):
            return path
        raise BadInput(
            f"{model}: has no {' or '.join(names)}; "
            f"use a sentence-embedding model in ONNX form, like {DEFAULT_MODEL}"
        )

    return ModelFiles(first_of(_TOKENIZER), first_of(_WEIGHTS))


def _from_hub(model: str, name: str, *, download: bool) -> Path | None:
    # Imported here because a model in a folder has no need of the hub's client, or its memory.
    from huggingface_hub import errors, hf_hub_download

    try:
        revision = _REVISIONS.get(model)
        return Path(hf_hub_download(model, name, revision=revision, local_files_only=not download))
    except Exception as error:  # The client lets its HTTP library's errors through.
        # A mirror answers for a missing file with a bare 404, without the hub's own error code.
        failure = error.__cause__ or error
        status = getattr(getattr(failure, "response", None), "status_code", None)
        lacks_file = status == 404 and not isinstance(error, errors.RepositoryNotFoundError)
        if lacks_file or not download:
            return None
        cause = str(failure).strip().partition("\n")[0] or type(error).__name__
        raise BadInput(
            f"{model}: no such folder, and {name} could not be fetched from Hugging Face: {cause}"
        ) from None
