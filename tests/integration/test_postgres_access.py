"""How a service gets into PostgreSQL: its role, the role's settings, and a pooler between."""

import asyncio
import re
import secrets
from contextlib import asynccontextmanager

import asyncpg
import pytest

from refundry.admin.doctor.postgres import check_postgres
from refundry.admin.migrate import migrate_database
from refundry.admin.rebuild.command import rebuild
from refundry.contracts.documents import BadInput, merged
from refundry.contracts.topics import SERVICES
from refundry.runtime.config.settings import Settings
from refundry.runtime.db.connection import connect
from refundry.runtime.db.database import Database
from refundry.sandbox.deployment import deployment
from refundry.sandbox.processes import eventually
from tests.integration.pgbouncer import PGBOUNCER, pgbouncer
from tests.integration.shop_driver import PLANS, query


def without_login(url):
    return re.sub(r"//.*@", "//", url)


@pytest.fixture(scope="module")
async def system(servers):
    """No service is started, and each test says whether it goes through a pooler."""
    direct = {"postgres": {"url": without_login(servers.admin_url)}}
    async with deployment(servers, PLANS, f"t{secrets.token_hex(4)}", settings=direct) as made:
        yield made


@pytest.fixture(scope="module")
async def pooler(servers):
    if not PGBOUNCER:
        pytest.skip("needs pgbouncer on the PATH")
    async with pgbouncer(servers, default_pool_size=2) as url:
        yield url


def changed(system, **changes):
    return Settings.exactly(merged(system.configuration.for_administrator(), changes))


@asynccontextmanager
async def pool_of(settings):
    pool = (await Database.open(settings, "notifier")).pool
    try:
        yield pool
    finally:
        pool.terminate()


async def doctor(settings, service="notifier"):
    return (await check_postgres(settings))[SERVICES.index(service)]


async def test_replicas_that_share_a_poolers_sessions_have_their_settings_and_leave_nothing(
    system, pooler
):
    settings = changed(system, postgres={"url": without_login(pooler)})

    async def work(pool, number):
        for _ in range(3):
            assert await pool.fetchval(f"SELECT $1::int + {number}", 100) == 100 + number
            async with pool.acquire() as connection, connection.transaction():
                counted = connection.cursor("SELECT generate_series(1, $1)", number, prefetch=2)
                assert [row[0] async for row in counted] == list(range(1, number + 1))

    async with pool_of(settings) as one, pool_of(settings) as other:
        await asyncio.gather(*(work(pool, n) for n, pool in enumerate([one, other] * 3, 1)))
        for pool in (one, other):
            assert await pool.fetch("SELECT name FROM pg_prepared_statements") == []
            assert await pool.fetchval("SHOW plan_cache_mode") == "force_generic_plan"
    found = await doctor(settings)
    assert found.status == "ok"
    assert re.search("through a pooler.*an idle transaction ends after 5s", found.detail)


async def test_a_direct_connection_keeps_its_prepared_statements(system):
    async with pool_of(system.settings) as pool:
        await pool.fetchval("SELECT $1::int", 1)
        kept = await pool.fetch("SELECT statement FROM pg_prepared_statements")
    assert ("SELECT $1::int",) in map(tuple, kept)


async def test_a_frozen_process_loses_its_locks_behind_a_pooler_too(system, pooler):
    brief = {"lease": "1s"}
    await migrate_database(changed(system, timing=brief))
    # The other pooler's sessions began under the longer time-out.
    async with pgbouncer(system.servers) as afresh:
        settings = changed(system, timing=brief, postgres={"url": without_login(afresh)})
        async with pool_of(settings) as pool:
            connection, lock = await pool.acquire(), "SELECT pg_advisory_xact_lock($1)"
            await connection.fetch(lock, 7)
            await connection.execute("BEGIN")
            await connection.fetch(lock, 7)
            # It freezes where a statement's first round trip would end, if it had two.
            await connection._con._get_statement(lock, None)
            held = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND objid = 7"

            async def released():
                return not await query(system, "notifier", held)

            await eventually("the server to end the transaction", released, 20)
    await migrate_database(system.settings)


async def test_migrate_works_through_a_pooler_and_a_rebuild_asks_for_the_server(system, pooler):
    settings = changed(system, postgres={"admin_url": pooler})
    assert await migrate_database(settings) == []
    with pytest.raises(BadInput, match=r"postgres\.admin_url: leads to a pooler"):
        await rebuild(settings)


@pytest.mark.parametrize("by_way_of", ["server", "pooler"])
async def test_an_option_that_is_not_supported_is_refused_by_name(system, pooler, by_way_of):
    url = pooler if by_way_of == "pooler" else system.servers.admin_url
    url += "?application_name=x&channel_binding=require"
    settings = changed(system, postgres={"url": without_login(url), "admin_url": url})
    said = "the option channel_binding is not supported"
    for connecting in (migrate_database(settings), Database.open(settings, "notifier")):
        with pytest.raises(BadInput, match=said):
            await connecting
    assert said in (await doctor(settings)).detail


async def test_no_service_starts_without_its_roles_settings_until_migrate_has_stored_them(system):
    await query(system, "notifier", f"ALTER ROLE {system.settings.role('notifier')} RESET ALL")
    said = "idle_in_transaction_session_timeout is 0, not 5000"
    with pytest.raises(BadInput, match=f"{said}.*jit is on, not off. Run `refundry migrate`"):
        await Database.open(system.settings, "notifier")
    found = await doctor(system.settings)
    assert (found.status, said in found.detail) == ("fail", True)
    await migrate_database(system.settings)
    assert (await doctor(system.settings)).status == "ok"


async def test_the_time_out_may_be_shorter_than_the_lease_and_never_longer(system):
    assert (await doctor(changed(system, timing={"lease": "6s"}))).status == "ok"
    with pytest.raises(BadInput, match="timeout is 5000, not 4000"):
        await Database.open(changed(system, timing={"lease": "4s"}), "notifier")


async def test_a_second_login_for_a_new_password_gets_the_settings_and_can_be_dropped(system):
    ours = system.settings.role("notifier")
    await query(system, "notifier", f"CREATE ROLE {ours}_2 LOGIN PASSWORD 'new' IN ROLE {ours}")
    second = {"users": {"notifier": f"{ours}_2"}, "passwords": {"notifier": "new"}}
    await migrate_database(settings := changed(system, postgres=second))
    assert [(await doctor(one)).status for one in (settings, system.settings)] == ["ok", "ok"]
    await query(system, "notifier", f"DROP ROLE {ours}_2")


async def test_the_administrator_is_refused_as_a_services_login(system):
    name = (await query(system, "intake", "SELECT current_user"))[0][0]
    with pytest.raises(BadInput, match=r"postgres\.users\.intake: is the administrator"):
        await migrate_database(changed(system, postgres={"users": {"intake": name}}))


async def test_roles_that_were_made_beforehand_get_their_rights_and_need_no_createrole(system):
    name = f"t{secrets.token_hex(4)}"
    users = {service: f"{name}-App {service}" for service in SERVICES}
    admin = await connect(system.servers.admin_url)
    database = await admin.fetchval("SELECT current_database()")
    for role in (name, *users.values()):
        await admin.execute(f"""CREATE ROLE "{role}" LOGIN PASSWORD 'theirs'""")
    await admin.execute(f"GRANT CREATE ON DATABASE {database} TO {name}")
    await admin.close()
    postgres = {
        "admin_url": re.sub(r"//.*@", f"//{name}:theirs@", system.servers.admin_url),
        "passwords": dict.fromkeys(SERVICES, "theirs"),
    }
    with pytest.raises(BadInput, match=r"needs more rights.*CREATEROLE unless postgres\.users"):
        await migrate_database(changed(system, namespace=name, postgres=postgres))

    settings = changed(system, namespace=name, postgres=postgres | {"users": users})
    await migrate_database(settings)
    assert [found.status for found in await check_postgres(settings)] == ["ok"] * 5
    async with pool_of(settings) as pool:
        assert await pool.execute("DELETE FROM work") == "DELETE 0"
        for forbidden in ("DELETE FROM migrations", f"TABLE {name}_executor.payouts"):
            with pytest.raises(asyncpg.InsufficientPrivilegeError):
                await pool.execute(forbidden)
