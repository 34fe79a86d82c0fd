"""Spreads the checks of single records over child processes, and keeps the results in order.

`multiprocessing` will not do: its children import from the working directory as they start, and
that may be the folder of the export, from which nothing may be run.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress

from refundry.audit.verify import record_worker
from refundry.audit.verify.record_checks import (
    CheckedLine,
    CheckInputs,
    NumberedLine,
    record_checker,
)
from refundry.contracts.documents import BadInput

# A batch ends at either limit. Each worker has one at a time, which bounds the memory.
_BATCH_LINES = 500
_BATCH_CHARACTERS = 2**20
_STOP_TIMEOUT_S = 10


def check_lines(
    lines: Iterable[NumberedLine], inputs: CheckInputs, workers: int
) -> Generator[CheckedLine, None, None]:
    """Yields the result for each line, in order. With no workers, this process does the work.

    Closing the generator ends the workers. Raises BadInput if one of them dies.
    """
    if not workers:
        with record_checker(inputs) as checker:
            for batch in _batches(lines):
                yield from checker.check(batch)
        return
    with ExitStack() as stack:
        idle = [stack.enter_context(closing(_RecordWorker())) for _ in range(workers)]
        for worker in idle:
            worker.send(inputs)
        busy = deque[_RecordWorker]()
        for batch in _batches(lines):
            # The worker gets its next batch first, so that it works while its last is looked at.
            results = [] if idle else busy[0].receive()
            busy.append(idle.pop() if idle else busy.popleft())
            busy[-1].send(batch)
            yield from results
        for worker in busy:
            yield from worker.receive()


class _RecordWorker:
    """Runs `record_worker` in a child process, and talks to it."""

    def __init__(self) -> None:
        # Without -P, a file beside the export could be imported from the working directory.
        command = [sys.executable, "-P", "-m", record_worker.__name__]
        # In a group of its own it gets no Ctrl-C, and can be killed with its own children.
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0
        )
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._requests, self._answers = self._process.stdin, self._process.stdout

    def send(self, message: CheckInputs | list[NumberedLine]) -> None:
        # If it has died, the next `receive` says so.
        with suppress(BrokenPipeError):
            self._requests.write(pickle.dumps(message))
            self._requests.flush()

    def receive(self) -> list[CheckedLine]:
        try:
            results: list[CheckedLine] = pickle.load(self._answers)  # noqa: S301
        except (EOFError, pickle.UnpicklingError):
            cause = "A process that checks the records ended without an answer."
            raise BadInput(f"{cause} The records are not verified.") from None
        return results

    def close(self) -> None:
        """Lets it finish its batch and delete its temporary files, and waits until it has ended."""
        self._answers.close()
        with suppress(BrokenPipeError):
            self._requests.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_TIMEOUT_S)
        finally:
            if self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)
                self._process.wait()


def _batches(lines: Iterable[NumberedLine]) -> Iterator[list[NumberedLine]]:
    batch, characters = list[NumberedLine](), 0
    for numbered in lines:
        batch.append(numbered)
        characters += len(numbered[1])
        if len(batch) >= _BATCH_LINES or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
