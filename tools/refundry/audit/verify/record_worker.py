"""Checks batches of records in a child process. See `worker_pool`.

Its input is pickled: `CheckInputs`, then batches of numbered lines. It answers each batch with a
pickled list, and ends when its parent closes either pipe or dies.
"""

import gc
import os
import pickle
import sys
from contextlib import suppress

from refundry.audit.verify.record_checks import record_checker


def main() -> None:
    # A batch makes many objects and few cycles, so frequent collections would only cost time.
    gc.set_threshold(100_000)
    with (
        suppress(EOFError, pickle.UnpicklingError, BrokenPipeError),
        os.fdopen(sys.stdout.fileno(), "wb", closefd=False) as answers,
        record_checker(pickle.load(sys.stdin.buffer)) as checker,  # noqa: S301
    ):
        while True:
            batch = pickle.load(sys.stdin.buffer)  # noqa: S301
            answers.write(pickle.dumps(checker.check(batch)))
            answers.flush()


if __name__ == "__main__":
    main()
