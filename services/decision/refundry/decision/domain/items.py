"""Matches the products that a customer named to an order's lines, or to one of their orders."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from refundry.contracts.codes import ClaimReason, Intent, Reason
from refundry.contracts.facts import Claim
from refundry.contracts.orders import Line, LineKind, Order, Units
from refundry.contracts.personal_data import Mention, word_digests
from refundry.decision.domain.line_names import LineNames

_Counts = dict[str, int | None]


class Items(NamedTuple):
    """The units of an order that a request is about."""

    lines: tuple[Units, ...] = ()
    # Those of the lines that have several units, and were named without a count.
    uncounted: tuple[str, ...] = ()


class MentionedItems:
    """What a customer's mentions say about the lines of one order."""

    def __init__(
        self, claim: Claim, mentions: Sequence[Mention], order: Order, names: Mapping[str, str]
    ) -> None:
        self._claim, self._mentions, self._all_names = claim, mentions, names
        self._goods = order.lines_of(LineKind.GOODS)

    @cached_property
    def _names(self) -> LineNames:
        names = {line.id: self._all_names.get(line.id, "") for line in self._goods}
        # The colour in "a green one came" is no line's, but that in an answer to "which?" is.
        was_asked = Reason.ITEMS_MISSING in self._claim.asked_for
        return LineNames(
            names, by_variant=was_asked or self._claim.reason is not ClaimReason.WRONG_ITEM
        )

    @cached_property
    def _clauses(self) -> list[tuple[Mention, set[str]]]:
        quantities = {line.id: line.quantity for line in self._goods}
        clauses = []
        for mention in self._mentions:
            named = self._names.named_by(mention)
            rest = max((quantities[id_] - (mention.others or 0) for id_ in named), default=1)
            # "I got one lamp" leaves none of it to be missing, if one was ordered.
            role = mention.role if rest > 0 else "kept" if rest == 0 else "unsure"
            clauses.append((mention.replace(role=role), named))
        return clauses

    def named_as(self, *roles: str) -> set[str]:
        """Returns the lines that are named by a mention with one of these roles."""
        return set().union(*(named for mention, named in self._clauses if mention.role in roles))

    def items(self, known: Items) -> Items:
        """Returns the lines and counts that are certainly meant, or else what was `known`."""
        # In "a cup in place of the jug", a clause that names two lines means only one of them.
        one_a_clause = self._claim.reason in (ClaimReason.WRONG_ITEM, ClaimReason.MISSING_ITEM)
        if not self._mentions:
            return known
        if on_form := [mention for mention in self._mentions if mention.on_form]:
            counts = _counts_on_form(on_form, self._goods, self._all_names)
        elif one_a_clause and any(m.role == "affected" and len(n) > 1 for m, n in self._clauses):
            counts = {}
        else:
            counts = self._counts_in_prose(known)
        meant = [line for line in self._goods if line.id in counts]
        lines = (Units(line_id=line.id, count=counts[line.id] or line.quantity) for line in meant)
        uncounted = (line.id for line in meant if line.quantity > 1 and counts[line.id] is None)
        return Items(tuple(lines), tuple(uncounted)) if meant else known

    def singles_out(self) -> bool:
        """Whether less than the whole order seems to be meant, even if it is unclear what."""
        if not self._mentions or sum(line.quantity for line in self._goods) <= 1:
            return False
        keeps = any(
            m.others or (m.role == "kept" and (m.count or named)) for m, named in self._clauses
        )
        some = set() < self.named_as("affected", "unsure") < self._names.keys
        return keeps or some or self._names_no_variant() or any(m.on_form for m in self._mentions)

    def has_two_kinds(self) -> bool:
        """Whether the lines are not all said to have the same thing wrong with them."""
        said = [(m, named) for m, named in self._clauses if m.role != "kept" and not m.on_form]
        if len({m.problem for m, _ in said if m.problem and m.count}) > 1:
            # "One is cracked and one is missing."
            return sum(line.quantity for line in self._goods) > 1
        problems: dict[str, set[ClaimReason]] = defaultdict(set)
        last: set[str] = set()
        for mention, named in said:
            # In "I'd return the jug, it is cracked", the fault is the jug's.
            last = named or last
            if mention.problem or mention.role != "background":
                for line_id in last or ("",):
                    problems[line_id] |= {mention.problem} if mention.problem else set()
        unnamed = problems.pop("", set())
        if not problems:
            return len(unnamed) > 1 and len(self._goods) > 1
        faults = {frozenset(each - {ClaimReason.CHANGED_MIND}) for each in problems.values()}
        return len(faults) > 1 and not frozenset.intersection(*faults)

    def _names_no_variant(self) -> bool:
        """Whether a product that is on several lines is meant, and nothing says which of them."""
        settled = self.named_as("affected", "kept")
        meant = (mention for mention in self._mentions if mention.role == "affected")
        products = (lines for mention in meant for lines in self._names.shared_by(mention))
        return any(
            settled.isdisjoint(lines) and len(lines) < len(self._goods) for lines in products
        )

    def _counts_in_prose(self, known: Items) -> _Counts:
        affected, kept, unsure = map(self.named_as, ("affected", "kept", "unsure"))
        several = {line.id for line in self._goods if line.quantity > 1}
        counts: _Counts = {}
        if known.uncounted and affected <= set(known.uncounted):
            # They were asked how many, and need not name the line again.
            meant, counts = {known.uncounted[0]}, _counts_of(known)
        elif len(self._goods) == 1:
            meant = several
        elif unsure - affected - kept or (affected & kept) - several or self._names_no_variant():
            return {}
        else:
            # "I love the coat, but it is too tight" does not mean the other line.
            by_elimination = self._claim.intent is not Intent.EXCHANGE
            others = self._names.keys - kept
            meant = affected or (others if by_elimination and kept and len(others) == 1 else set())
        for line in (line for line in self._goods if line.id in meant):
            counts[line.id] = self._count_of(line, is_alone=len(meant) == 1)
        return counts if len(self._goods) > 1 or any(counts.values()) else {}

    def _count_of(self, line: Line, *, is_alone: bool) -> int | None:
        about_it = [
            mention
            for mention, named in self._clauses
            if mention.role == "affected" and (named == {line.id} or (is_alone and not named))
        ]
        given = [mention.count for mention in about_it if mention.count]
        # "One is cracked and one is chipped" may be two, or one that is told twice.
        is_repeated = given.count(1) > 1 and not any(mention.others for mention in about_it)
        is_repeated &= self._claim.intent is not Intent.CANCEL_ITEMS
        counts = {*given, *(line.quantity - m.others for m in about_it if m.others)}
        if len(counts) != 1 or is_repeated:
            return None
        (count,) = counts
        return count if 0 < count <= line.quantity else None


def all_items(order: Order) -> Items:
    return Items(order.goods)


def orders_named(
    mentions: Sequence[Mention], products: Mapping[str, Iterable[str]], *, last_only: bool
) -> set[str]:
    """Returns the orders that hold a product which was named. `last_only` is for an answer."""
    if not mentions:
        return set()
    # Without their dashes, so that no order is taken for a variant of another.
    orders = LineNames(
        {order: " ".join(names).replace("-", " ") for order, names in products.items()}
    )
    named = [found for m in mentions if m.role != "kept" and (found := orders.named_by(m))]
    return set().union(*(named[-1:] if last_only else named))


def _counts_on_form(
    mentions: Sequence[Mention], goods: Sequence[Line], names: Mapping[str, str]
) -> _Counts:
    words = [set(word_digests(names.get(line.id, ""))) for line in goods]
    places: dict[str, set[int]] = defaultdict(set)
    for place, own in enumerate(words):
        for word in own:
            places[word].add(place)
    counts: _Counts = {}
    for mention in mentions:
        said = set(mention.words)
        holding = set.intersection(*(places[word] for word in said)) if said else set()
        fitting = [goods[place] for place in holding if said == words[place]]
        if mention.place and not fitting:
            fitting = list(goods[mention.place - 1 : mention.place])
        elif not fitting:
            fitting = [goods[place] for place in holding]
        if len(fitting) != 1:
            return {}
        (line,) = fitting
        # A line that is listed twice stands for two units.
        count = (
            (counts[line.id] or 1) + (mention.count or 1) if line.id in counts else mention.count
        )
        counts[line.id] = count and min(count, line.quantity)
    return counts


def _counts_of(known: Items) -> _Counts:
    uncounted = set(known.uncounted)
    return {u.line_id: None if u.line_id in uncounted else u.count for u in known.lines}
