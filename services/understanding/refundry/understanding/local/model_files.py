"""Finds the encoder's files, in a folder or in the Hugging Face cache, and fetches them."""

from dataclasses import dataclass
from pathlib import Path

from refundry.contracts.documents import BadInput

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Our classifiers were trained on these very weights, so a push to the hub must change nothing.
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
_NAMES = ("sentencepiece.bpe.model", "model.safetensors")


@dataclass(frozen=True)
class ModelFiles:
    """The paths of the encoder's tokenizer and weights."""

    tokenizer: Path
    weights: Path


def find_model(name: str | None = None, start: Path = Path()) -> ModelFiles:
    """Finds the files without using the network. A relative folder is under `start`."""
    if name in (None, DEFAULT_MODEL):
        return _in_cache()
    folder = start / str(name)
    try:
        missing = [file for file in _NAMES if not (folder / file).is_file()]
    except OSError as error:
        raise BadInput(f"model.name: {folder}: cannot be read: {error.strerror}") from None
    if missing:
        raise BadInput(
            f"model.name: {name} is not a folder that holds {' and '.join(missing)}. The local "
            f"reader works only with {DEFAULT_MODEL}: remove model.name and run "
            "`refundry fetch-model`, or fill a folder with `refundry fetch-model FOLDER`"
        )
    return ModelFiles(*(folder / file for file in _NAMES))


def fetch_model(folder: Path | None = None) -> ModelFiles:
    """Downloads whatever is not yet in `folder`, or in the Hugging Face cache."""
    from huggingface_hub import hf_hub_download

    try:
        paths = [
            hf_hub_download(DEFAULT_MODEL, file, revision=REVISION, local_dir=folder)
            for file in _NAMES
        ]
    except Exception as error:  # The client lets its HTTP library's errors through.
        cause = str(error.__cause__ or error).strip().partition("\n")[0] or type(error).__name__
        raise BadInput(f"{DEFAULT_MODEL} could not be fetched from Hugging Face: {cause}") from None
    return ModelFiles(*map(Path, paths))


def _in_cache() -> ModelFiles:
    # Imported here because a model in a folder has no need of the hub's client, or its memory.
    from huggingface_hub import constants, try_to_load_from_cache

    paths = [try_to_load_from_cache(DEFAULT_MODEL, file, revision=REVISION) for file in _NAMES]
    if not all(isinstance(path, str) for path in paths):
        raise BadInput(
            f"the local reader's model is not in {constants.HF_HUB_CACHE}. Run "
            "`refundry fetch-model` (480 MB), or set model.name to a folder that holds it, or "
            'set model.reader = "pattern"'
        )
    return ModelFiles(*(Path(str(path)) for path in paths))
