"""Matches what a customer named to the order's lines. Anything short of certain matches nothing."""

from collections.abc import Mapping, Sequence

from refundry.contracts.orders import Line, LineKind, Order, Units
from refundry.contracts.particulars import Mention, word_digests


def lines_named(
    mentions: Sequence[Mention], order: Order, names: Mapping[str, str]
) -> tuple[Units, ...]:
    goods = order.lines_of(LineKind.GOODS)
    words = {line.id: set(word_digests(names.get(line.id, ""))) for line in goods}
    counts: dict[str, int] = {}
    for mention in mentions:
        fitting = _fitting(mention, goods, words)
        if len(fitting) != 1:
            return ()
        (line,) = fitting
        counts[line.id] = min(
            line.quantity, counts.get(line.id, 0) + (mention.count or line.quantity)
        )
    return tuple(
        Units(line_id=line.id, count=counts[line.id]) for line in goods if line.id in counts
    )


def _fitting(mention: Mention, goods: Sequence[Line], words: Mapping[str, set[str]]) -> list[Line]:
    said = set(mention.words)
    if mention.on_form:
        exactly = [line for line in goods if said == words[line.id]]
        if mention.place and not exactly:
            return list(goods[mention.place - 1 : mention.place])
        return exactly or [line for line in goods if said and said <= words[line.id]]
    # In prose, a line is named by a word that is in its name and in no other line's.
    return [
        line
        for line in goods
        if said & words[line.id].difference(*(w for id_, w in words.items() if id_ != line.id))
    ]
