"""Matches the products that a customer named to an order's lines, or to one of their orders."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from refundry.contracts.orders import Line, LineKind, Order, Units
from refundry.contracts.personal_data import Mention, word_digests

# A size or a number, which prose is full of. It tells lines apart only if nothing else does.
_SHORT_WORD = re.compile(r"\b(?:\w{1,2}|[0-9]+)\b")


class Items(NamedTuple):
    """The units of an order that a request is about."""

    lines: tuple[Units, ...] = ()
    # Those of the lines that have several units, and were named without a count.
    uncounted: tuple[str, ...] = ()


def items_named(
    mentions: Sequence[Mention],
    order: Order,
    names: Mapping[str, str],
    known: Items,
    *,
    one_a_clause: bool,
) -> Items:
    """Returns the lines and counts that the mentions certainly mean, or else what was `known`.

    `one_a_clause` is for claims such as "a cup in place of the jug", where a clause that names two
    lines means only one of them.
    """
    goods = order.lines_of(LineKind.GOODS)
    if on_form := [mention for mention in mentions if mention.on_form]:
        counts = _counts_on_form(on_form, goods, names)
    else:
        counts = _counts_in_prose(mentions, goods, names, known, one_a_clause=one_a_clause)
    meant = [line for line in goods if line.id in counts]
    lines = (Units(line_id=line.id, count=counts[line.id] or line.quantity) for line in meant)
    uncounted = (line.id for line in meant if line.quantity > 1 and counts[line.id] is None)
    return Items(tuple(lines), tuple(uncounted)) if meant else known


def singles_out(mentions: Sequence[Mention], order: Order, names: Mapping[str, str]) -> bool:
    """Whether the mentions suggest that less than the whole order is meant, even if not what."""
    if not mentions:
        return False
    goods = order.lines_of(LineKind.GOODS)
    words = _telling_words({line.id: names.get(line.id, "") for line in goods})
    meant = [m for m in mentions if m.role in ("affected", "unsure")]
    named = set().union(*(_named_by(mention, words) for mention in meant))
    keeps = any(m.role == "kept" and (m.count or _named_by(m, words)) for m in mentions)
    has_parts = sum(line.quantity for line in goods) > 1
    return has_parts and (keeps or set() < named < set(words) or any(m.on_form for m in mentions))


def all_items(order: Order) -> Items:
    goods = order.lines_of(LineKind.GOODS)
    return Items(tuple(Units(line_id=line.id, count=line.quantity) for line in goods))


def orders_named(
    mentions: Sequence[Mention], products: Mapping[str, Iterable[str]], *, last_only: bool
) -> set[str]:
    """Returns the orders that hold a product which was named. `last_only` is for an answer."""
    words = _telling_words({order: " ".join(names) for order, names in products.items()})
    named = [found for m in mentions if m.role != "kept" and (found := _named_by(m, words))]
    return set().union(*(named[-1:] if last_only else named))


def _counts_on_form(
    mentions: Sequence[Mention], goods: Sequence[Line], names: Mapping[str, str]
) -> dict[str, int | None]:
    words = {line.id: set(word_digests(names.get(line.id, ""))) for line in goods}
    counts: dict[str, int | None] = {}
    for mention in mentions:
        said = set(mention.words)
        fitting = [line for line in goods if said == words[line.id]]
        if mention.place and not fitting:
            fitting = list(goods[mention.place - 1 : mention.place])
        elif not fitting:
            fitting = [line for line in goods if said and said <= words[line.id]]
        if len(fitting) != 1:
            return {}
        (line,) = fitting
        # A line that is listed twice stands for two units.
        count = (
            (counts[line.id] or 1) + (mention.count or 1) if line.id in counts else mention.count
        )
        counts[line.id] = count and min(count, line.quantity)
    return counts


def _counts_in_prose(
    mentions: Sequence[Mention],
    goods: Sequence[Line],
    names: Mapping[str, str],
    known: Items,
    *,
    one_a_clause: bool,
) -> dict[str, int | None]:
    words = _telling_words({line.id: names.get(line.id, "") for line in goods})
    clauses = [(mention, _named_by(mention, words)) for mention in mentions]
    affected, kept, unsure = (
        set().union(*(named for mention, named in clauses if mention.role == role))
        for role in ("affected", "kept", "unsure")
    )
    if one_a_clause and any(m.role == "affected" and len(named) > 1 for m, named in clauses):
        return {}
    several = {line.id for line in goods if line.quantity > 1}
    if known.uncounted and affected <= set(known.uncounted):
        # They were asked how many, and need not name the line again.
        meant, counts = {known.uncounted[0]}, _counts_of(known)
    elif len(goods) == 1:
        meant, counts = several, {}
    elif unsure - affected - kept or (affected & kept) - several:
        return {}
    else:
        others = set(words) - kept
        meant, counts = affected or (others if kept and len(others) == 1 else set()), {}
    for line in (line for line in goods if line.id in meant):
        given = [
            mention.count
            for mention, named in clauses
            if mention.role == "affected"
            and mention.count
            and (named == {line.id} or (not named and len(meant) == 1))
        ]
        # "One is cracked and one is chipped" may be two, or one that is told twice.
        certain = len(set(given)) == 1 and (len(given) == 1 or given[0] > 1)
        counts[line.id] = given[0] if certain and given[0] <= line.quantity else None
    return counts if len(goods) > 1 or any(counts.values()) else {}


def _counts_of(known: Items) -> dict[str, int | None]:
    return {u.line_id: None if u.line_id in known.uncounted else u.count for u in known.lines}


def _telling_words(names: Mapping[str, str]) -> dict[str, set[str]]:
    """Returns, for each name, the digests of the words that are in it and in no other."""
    words = {key: set(word_digests(name)) for key, name in names.items()}
    telling = {}
    for key, name in names.items():
        own = words[key].difference(*(other for k, other in words.items() if k != key))
        telling[key] = own & set(word_digests(_SHORT_WORD.sub(" ", name))) or own
    return telling


def _named_by(mention: Mention, words: Mapping[str, set[str]]) -> set[str]:
    return {key for key, telling in words.items() if telling & set(mention.words)}
