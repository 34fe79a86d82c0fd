"""Stores what the executor has heard of each shop's pause."""

from refundry.contracts.payouts import PauseSet
from refundry.runtime.db.database import Transaction


async def set_pause(transaction: Transaction, shop: str, pause: PauseSet) -> None:
    await transaction.sql.execute(
        """
        INSERT INTO pauses VALUES ($1, $2, $3, $4) ON CONFLICT (shop)
        DO UPDATE SET paused = $2, sequence = $3, keeps_payouts = $4 WHERE pauses.sequence < $3
        """,
        *(shop, pause.paused, pause.sequence, pause.keeps_payouts),
    )
