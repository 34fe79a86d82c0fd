"""Stores what the executor has heard of each shop's pause."""

from refundry.contracts.payouts import ActionOrdered, PauseSet
from refundry.runtime.db.database import Transaction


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


def stops(pause: int | None, command: ActionOrdered) -> bool:
    """Says whether a pause stops a command. One that decision had seen lifted does not."""
    return pause is not None and pause > command.pause_seen
