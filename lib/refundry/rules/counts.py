"""Counts of units by line, in which the rules do their sums."""

from collections.abc import Iterable, Mapping

from refundry.contracts.orders import Units

# A number of units for each of some lines, by their ids.
Counts = dict[str, int]


def as_units(counts: Mapping[str, int]) -> tuple[Units, ...]:
    return tuple(Units(line_id=id_, count=count) for id_, count in counts.items())


def as_counts(lines: Iterable[Units]) -> Counts:
    counts: Counts = {}
    for units in lines:
        counts[units.line_id] = counts.get(units.line_id, 0) + units.count
    return counts


def without(counts: Mapping[str, int], taken: Mapping[str, int]) -> Counts:
    return {id_: rest for id_, n in counts.items() if (rest := n - taken.get(id_, 0)) > 0}


def within(counts: Mapping[str, int], most: Mapping[str, int]) -> Counts:
    return {id_: min(n, most[id_]) for id_, n in counts.items() if most.get(id_, 0) > 0}
