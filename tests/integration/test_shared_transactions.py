"""Jobs and events that share a transaction must fare as if each had had its own."""

import asyncio
import secrets
from dataclasses import replace
from datetime import timedelta

import asyncpg
import pytest
from aiokafka import ConsumerRecord
from prometheus_client import REGISTRY

from refundry.executor.domain.payout import Payout
from refundry.executor.store import ledger
from refundry.runtime.config.settings import load_settings
from refundry.runtime.db.database import Database, now
from refundry.runtime.db.writes import Write
from refundry.runtime.jobs.job import GroupCommit, Job, LeaseLost
from refundry.runtime.messaging.inbox import Inbox
from refundry.sandbox.deployment import deployment
from tests.executor.test_payout import reserved
from tests.integration.shop_driver import PLANS

COUNT = Write("INSERT INTO model_calls SELECT * FROM unnest($1::text[], $2::int[])")


@pytest.fixture(scope="module")
async def settings(servers):
    """No service is started."""
    async with deployment(servers, PLANS, f"t{secrets.token_hex(4)}") as system:
        with pytest.MonkeyPatch.context() as patch:
            for name, secret in system.configuration.secrets_of("executor").items():
                patch.setenv(name, secret)
            yield load_settings(system.configuration.file)


@pytest.fixture(scope="module")
async def database(settings):
    opened = await Database.open(settings, "executor")
    yield opened
    await opened.pool.close()


@pytest.fixture
async def jobs(database):
    await database.pool.execute("DELETE FROM work; DELETE FROM model_calls")
    claimed = "INSERT INTO work (queue, key, attempts) VALUES ('queue', $1, 1) RETURNING id"
    group, lease = GroupCommit(database), timedelta(minutes=1)
    ids = {key: await database.pool.fetchval(claimed, key) for key in "abc"}
    return [
        Job(database, lease, id_, "queue", key, "", 1, timedelta(0), group=group)
        for key, id_ in ids.items()
    ]


async def commit_all(jobs, calls_of=lambda job: 1):
    async def commit(job):
        async def change(transaction):
            job.finish()
            transaction.write(COUNT, job.key, job.key, calls_of(job))
            return transaction

        return await job.commit(change)

    return await asyncio.gather(*map(commit, jobs), return_exceptions=True)


async def keys_in(database, table):
    return "".join(
        key for (key,) in await database.pool.fetch(f"SELECT key FROM {table} ORDER BY 1")
    )


async def test_jobs_that_end_together_share_one_transaction(database, jobs):
    first, *others = await commit_all(jobs)
    assert others == [first, first]
    assert (await keys_in(database, "model_calls"), await keys_in(database, "work")) == ("abc", "")


@pytest.mark.parametrize("bad", [lambda: 1 // 0, lambda: None], ids=["in Python", "in PostgreSQL"])
async def test_a_job_that_fails_spoils_no_other_and_is_not_finished(database, jobs, bad):
    results = await commit_all(jobs, lambda job: bad() if job.key == "b" else 1)
    assert [isinstance(result, Exception) for result in results] == [False, True, False]
    assert [job.finished for job in jobs] == [True, False, True]
    assert (await keys_in(database, "model_calls"), await keys_in(database, "work")) == ("ac", "b")


async def test_a_job_that_has_lost_its_lease_commits_nothing(database, jobs):
    await database.pool.execute("UPDATE work SET attempts = 2 WHERE key = 'c'")
    assert isinstance((await commit_all(jobs))[2], LeaseLost)
    assert (await keys_in(database, "model_calls"), await keys_in(database, "work")) == ("ab", "c")


async def test_an_earlier_attempt_cannot_commit_in_the_company_of_a_later(database, jobs):
    await database.pool.execute("UPDATE work SET attempts = 2 WHERE key = 'a'")
    earlier, later = await commit_all([jobs[0], replace(jobs[0], key="z", attempts=2)])
    assert (type(earlier), isinstance(later, Exception)) == (LeaseLost, False)
    assert await keys_in(database, "model_calls") == "z"


async def test_a_plain_statement_sees_held_writes_and_drops_what_was_read_ahead(database, jobs):
    async def calls(sql, keys):
        read = "SELECT calls FROM model_calls WHERE key = $1"
        return {key: await sql.fetchval(read, key) for key in keys}

    async with database.transaction() as transaction:
        transaction.write(COUNT, "a", "a", 1)
        transaction.write(COUNT, "b", "b", 1)
        assert await transaction.recall(calls, "a", also=["b"]) == 1
        assert transaction.recalled(calls) == {"a": 1, "b": 1}
        transaction.write(COUNT, "c", "c", 1)
        assert await transaction.sql.execute("UPDATE model_calls SET calls = 2") == "UPDATE 3"
        assert await transaction.recall(calls, "b") == 2


async def test_a_timer_that_is_set_and_cancelled_in_one_transaction_is_gone(database, jobs):
    async with database.transaction() as transaction:
        await transaction.set_timer("timers", "kept", now())
        await transaction.set_timer("timers", "gone", now())
        await transaction.set_timer("timers", "gone", None)
    assert await keys_in(database, "work WHERE is_timer") == "kept"


async def test_the_ledger_has_no_room_for_a_second_command_on_an_order_in_one_batch(database):
    first = reserved().command
    second = first.model_copy(update={"payout_id": f"{first.payout_id}0"})
    async with database.transaction() as transaction:
        assert await ledger.has_room(transaction, "academy", second)
        await ledger.report(transaction, "academy", Payout.reserve(first))
        assert not await ledger.has_room(transaction, "academy", second)
        assert await ledger.locked(transaction, first.payout_id) is not None


async def test_a_dead_letter_is_counted_only_once_it_is_committed(database, settings):
    inbox, counter = Inbox("executor", database, settings, {}), "refundry_dead_letters_total"
    record = ConsumerRecord("commands", 0, 0, 0, 0, None, b"not an event", None, 0, 0, ())
    before = REGISTRY.get_sample_value(counter)
    await database.pool.execute("INSERT INTO clearance (incarnation) VALUES ('an earlier one')")
    with pytest.raises(asyncpg.ObjectNotInPrerequisiteStateError):
        await inbox.take([record])
    assert REGISTRY.get_sample_value(counter) == before
    await database.pool.execute("DELETE FROM clearance")
    await inbox.take([record])
    assert REGISTRY.get_sample_value(counter) == before + 1
