import asyncio

from refundry.runtime.db.batching import Batcher
from refundry.runtime.jobs.retry import RetryLater


class Doubler:
    def __init__(self):
        self.batches, self.began, self.may_end = [], asyncio.Event(), asyncio.Event()

    async def __call__(self, numbers):
        self.batches.append(numbers)
        self.began.set()
        await self.may_end.wait()
        if 13 in numbers:
            raise OSError
        return [ValueError(n) if n < 0 else 2 * n for n in numbers]


async def asked_behind_a_batch(numbers, cancelled=(), **options):
    doubler = Doubler()
    batcher = Batcher(doubler, **options)
    first = asyncio.create_task(batcher.ask(1))
    await doubler.began.wait()
    tasks = {n: asyncio.create_task(batcher.ask(n)) for n in numbers}
    await asyncio.sleep(0)
    for number in cancelled:
        tasks[number].cancel()
    doubler.may_end.set()
    answers = await asyncio.gather(first, *tasks.values(), return_exceptions=True)
    return doubler.batches, [a if isinstance(a, int) else type(a) for a in answers]


async def test_a_question_never_joins_a_batch_that_has_begun():
    assert await asked_behind_a_batch([2, 3]) == ([[1], [2, 3]], [2, 4, 6])


async def test_a_returned_error_reaches_only_its_own_asker():
    assert (await asked_behind_a_batch([-2, 3]))[1] == [2, ValueError, 6]


async def test_a_raised_error_reaches_its_batch_and_no_other():
    batches, answers = await asked_behind_a_batch([2, 13, 4], most=2)
    assert (batches, answers) == ([[1], [2, 13], [4]], [2, OSError, OSError, 8])


async def test_a_question_that_was_withdrawn_is_not_served():
    batches, answers = await asked_behind_a_batch([2, 3], cancelled=[2])
    assert (batches, answers) == ([[1], [3]], [2, asyncio.CancelledError, 6])


async def test_a_cancellation_that_escapes_from_a_library_leaves_nobody_waiting():
    async def serve(numbers):
        if numbers == [1]:
            raise asyncio.CancelledError
        return numbers

    batcher = Batcher(serve, most=1)
    first, second = await asyncio.gather(batcher.ask(1), batcher.ask(2), return_exceptions=True)
    assert (type(first), second) == (RetryLater, 2)


async def test_a_sibling_that_never_asks_is_not_waited_for_for_ever():
    assert (await asked_behind_a_batch([2], siblings=lambda: 5))[1] == [2, 4]
