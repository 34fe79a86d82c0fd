"""What the executor has heard of each shop's pause."""

from collections.abc import Sequence

from refundry.contracts.payouts import ActionOrdered, PauseSet
from refundry.runtime.db.database import Sql, Transaction


async def set_pause(transaction: Transaction, shop: str, pause: PauseSet) -> None:
    await transaction.sql.execute(
        """
        INSERT INTO pauses VALUES ($1, $2, $3)
        ON CONFLICT (shop) DO UPDATE SET paused = $2, sequence = $3 WHERE pauses.sequence < $3
        """,
        shop,
        pause.paused,
        pause.sequence,
    )


async def in_force(sql: Sql, shops: Sequence[str]) -> dict[str, int | None]:
    """The sequence number of each shop's pause, if it has one."""
    rows = await sql.fetch(
        "SELECT shop, sequence FROM pauses WHERE paused AND shop = ANY ($1)", shops
    )
    return dict.fromkeys(shops) | {row["shop"]: row["sequence"] for row in rows}


def stops(pause: int | None, command: ActionOrdered) -> bool:
    """A pause that the decision had already seen lifted does not count, even if we have not."""
    return pause is not None and pause > command.pause_seen
