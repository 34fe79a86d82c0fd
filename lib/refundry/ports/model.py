"""The port to a hosted language model, which may be wrong, slow or absent."""

from typing import Protocol, TypeVar

from pydantic import BaseModel

Shape = TypeVar("Shape", bound=BaseModel)


class NoAnswer(Exception):
    """The model gave no usable answer. It says why in codes, which cannot quote the customer."""


class LanguageModel(Protocol):
    """Answers instructions about a text, in a given shape."""

    async def answer(self, instructions: str, text: str, shape: type[Shape]) -> Shape:
        """Returns the model's answer, or raises `NoAnswer`."""

    async def ask(self, instructions: str, text: str, shape: type[Shape]) -> Shape | None:
        """Returns the model's answer, or logs the failure and returns None."""
