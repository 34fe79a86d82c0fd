"""Turns a text into a unit vector that stands for its meaning."""

import os
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from refundry.contracts.documents import BadInput
from refundry.understanding.local.model_files import ModelFiles

Vectors = NDArray[np.float32]

# Small sentence models are trained on no more than this, and time grows with it.
_MOST_TOKENS = 128
_MOST_CHARACTERS = 2000


class Encoder:
    def __init__(self, files: ModelFiles) -> None:
        # Official builds report to Microsoft unless this is set before the library starts.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        try:
            tokenizer = Tokenizer.from_file(files.tokenizer)
            tokenizer.padding = None
            tokenizer.truncation = Truncation(_MOST_TOKENS)
            self._tokenizer = tokenizer.compile()
        except (OSError, ValueError) as error:
            raise BadInput(f"{files.tokenizer}: not a tokenizer: {error}") from None
        options = onnxruntime.SessionOptions()
        # One message is too little work to share out, and idle threads would spin.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                files.weights, options, providers=["CPUExecutionProvider"]
            )
            self._inputs = [given.name for given in self._session.get_inputs()]
            self._width = len(self._vector("Where is my order?"))
        except Exception as error:  # The runtime's errors have no common base.
            raise BadInput(f"{files.weights}: not an ONNX embedding model: {error}") from None

    def encode(self, texts: Sequence[str]) -> Vectors:
        # Never in batches: a quantised model scales by the batch, so a text's vector would depend
        # on its neighbours.
        vectors = [self._vector(text) for text in texts]
        return np.array(vectors, dtype=np.float32).reshape(len(texts), self._width)

    def knows(self, word: str) -> bool:
        """Whether the model has the word whole, and need not piece it together."""
        return len(self._tokenizer.encode(word, add_special_tokens=False).ids) == 1

    def _vector(self, text: str) -> Vectors:
        # JSON can carry half a surrogate pair, which the tokenizer refuses.
        text = text[:_MOST_CHARACTERS].encode(errors="ignore").decode()
        ids = np.array([self._tokenizer.encode(unicodedata.normalize("NFKC", text)).ids], np.int64)
        given = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        by_token = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        if by_token.ndim != 2:
            raise ValueError("it does not give a vector for each token")
        mean: Vectors = by_token.mean(axis=0, dtype=np.float32)
        return mean / np.float32(np.linalg.norm(mean))
