"""Writes a long export quickly: `python -m benchmarks.long_history RECORDS FOLDER`.

One day's cases come from `benchmarks.history`. Every day is a copy of them, with its own dates,
tickets, orders and payouts, and is signed, chained and sealed anew.
"""

import itertools
import json
import re
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from benchmarks import history
from refundry.contracts.base import digest
from refundry.contracts.catalogue import decode
from refundry.contracts.seals import DecisionsSealed, OutcomesSealed

# The digits that begin every ticket, order and customer number of the day that is copied.
_PREFIX = 9_876_543
_DATE = re.compile(r'(?<=")[0-9]{4}-[0-9]{2}-[0-9]{2}(?=T)')
_PAYOUT_ID = re.compile(r"po_[0-9a-f]{24}")
# More than a case has on average, so that the first day is whole.
_RECORDS_A_CASE = 5


def write(records: int, folder: Path) -> int:
    """Writes whole cases, on days that end today. Returns how many records it wrote."""
    lines = _one_day()
    events = [decode(line) for line in lines]
    first_day = datetime.now(UTC).date() - timedelta(days=(records - 1) // len(lines))
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "records.jsonl").open("wb") as out:
        logs = {
            seal.topic.name: history.SignedLog(seal, out)
            for seal in (DecisionsSealed, OutcomesSealed)
        }
        left, case = records, None
        for number in itertools.count():
            day = first_day + timedelta(days=number)
            copies = _copies(lines, number, day - events[0].time.date())
            for event, copy in zip(events, copies, strict=True):
                if left <= 0 and event.subject != case:
                    break
                # The policy and the reviewers are published only once.
                if event.subject or number == 0:
                    logs[event.data.topic.name].write_json(copy, event.data.worth)
                    left, case = left - 1, event.subject
            for log in logs.values():
                log.seal(day, datetime.combine(day, time.max, UTC))
            if left <= 0:
                break
    (folder / "public.pem").write_text("".join(log.key.public_pem for log in logs.values()))
    return sum(log.written for log in logs.values())


def _one_day() -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        enough = history.CASES_A_DAY * _RECORDS_A_CASE
        history.write(enough, Path(name), first_ticket=_PREFIX * 10_000)
        lines = Path(name, "records.jsonl").read_text().splitlines()
    return list(itertools.takewhile(lambda line: DecisionsSealed.event_type not in line, lines))


def _copies(lines: list[str], number: int, shift: timedelta) -> Iterator[dict[str, Any]]:
    """Yields the unsigned records of the day with this number, `shift` after the original."""
    text = "\n".join(lines).replace(str(_PREFIX), str(1_000_000 + number))
    text = _DATE.sub(lambda found: str(date.fromisoformat(found[0]) + shift), text)
    text = _PAYOUT_ID.sub(lambda found: f"{found[0][:-4]}{number:04x}", text)
    for line in text.splitlines():
        record = json.loads(line)
        del record["signature"]
        record.pop("previous", None)
        if "facts_fingerprint" in record["data"]:
            record["data"]["facts_fingerprint"] = digest(record["data"]["facts"])
        yield record


if __name__ == "__main__":
    print(write(int(sys.argv[1]), Path(sys.argv[2])), "records")
