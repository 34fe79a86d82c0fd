"""Answers a GraphQL operation from plain data, and prices it as Shopify does.

There is no schema here. A field is a key of a dictionary, and a function if it takes arguments.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import graphql
from graphql import FieldNode, FragmentDefinitionNode, OperationDefinitionNode, SelectionSetNode

Json = dict[str, Any]

_MUTATION_COST = 10


def connection(items: Sequence[Any], first: int, after: str | None = None) -> Json:
    """Returns one page of a list."""
    start = int(after or 0)
    end = start + first
    info = {"hasNextPage": end < len(items), "endCursor": str(min(end, len(items)))}
    return {"nodes": list(items[start:end]), "pageInfo": info}


@lru_cache(maxsize=64)
def _parsed(query: str) -> graphql.DocumentNode:
    return graphql.parse(query)


class GraphOperation:
    """One parsed query or mutation, with its variables."""

    def __init__(self, query: str, variables: Json) -> None:
        definitions = _parsed(query).definitions
        self._fragments = {
            d.name.value: d for d in definitions if isinstance(d, FragmentDefinitionNode)
        }
        self._operation = next(d for d in definitions if isinstance(d, OperationDefinitionNode))
        self._variables = variables
        self.mutates = self._operation.operation is graphql.OperationType.MUTATION

    @property
    def idempotency_key(self) -> str | None:
        directives = (
            d for f in self._fields(self._operation.selection_set) for d in f.directives or ()
        )
        keyed = (d for d in directives if d.name.value == "idempotent")
        return next((self._arguments(d)["key"] for d in keyed), None)

    @property
    def cost(self) -> int:
        return _MUTATION_COST if self.mutates else self._cost(self._operation.selection_set)

    def paths(self, within: SelectionSetNode | None = None) -> Iterator[list[str]]:
        """Yields the path to each field that is asked for, a parent before its children."""
        for field in self._fields(within or self._operation.selection_set):
            yield [field.name.value]
            if field.selection_set:
                yield from ([field.name.value, *path] for path in self.paths(field.selection_set))

    def answer(self, root: Json) -> Any:
        return self._select(root, [self._operation.selection_set])

    def _select(self, value: Any, wanted: list[SelectionSetNode]) -> Any:
        if value is None or not wanted:
            return value
        if isinstance(value, list):
            return [self._select(item, wanted) for item in value]
        # A field that is named twice is answered once, with all that either asks for.
        merged: dict[str, list[FieldNode]] = {}
        for field in (f for one in wanted for f in self._fields(one, value.get("__typename"))):
            merged.setdefault((field.alias or field.name).value, []).append(field)
        selected = {}
        for name, fields in merged.items():
            member = value[fields[0].name.value]
            resolved = member(**self._arguments(fields[0])) if callable(member) else member
            inside = [field.selection_set for field in fields if field.selection_set]
            selected[name] = self._select(resolved, inside)
        return selected

    def _cost(self, wanted: SelectionSetNode) -> int:
        """An object costs one. A connection costs two, and its node a few times: see `_weight`."""
        total = 0
        for field in self._fields(wanted):
            if field.selection_set is None or field.name.value == "pageInfo":
                continue
            inside = self._cost(field.selection_set)
            if any(child.name.value == "nodes" for child in self._fields(field.selection_set)):
                total += 2 + _weight(self._arguments(field)["first"]) * inside
            else:
                total += 1 + inside
        return total

    def _fields(self, wanted: SelectionSetNode, of_type: str | None = None) -> Iterator[FieldNode]:
        for selection in wanted.selections:
            if isinstance(selection, FieldNode):
                conditions = (d for d in selection.directives or () if d.name.value == "include")
                if all(self._arguments(condition).get("if", True) for condition in conditions):
                    yield selection
            elif isinstance(selection, graphql.FragmentSpreadNode):
                fragment = self._fragments[selection.name.value]
                yield from self._fields(fragment.selection_set, of_type)
            elif isinstance(selection, graphql.InlineFragmentNode):
                condition = selection.type_condition
                if not (condition and of_type) or condition.name.value == of_type:
                    yield from self._fields(selection.selection_set, of_type)

    def _arguments(self, node: FieldNode | graphql.DirectiveNode) -> Json:
        given = {
            argument.name.value: graphql.value_from_ast_untyped(argument.value, self._variables)
            for argument in node.arguments or ()
        }
        return {
            name: value for name, value in given.items() if value not in (None, graphql.Undefined)
        }


def _weight(first: int) -> int:
    """Returns how often a node is charged for. It is fitted to the costs that live stores gave."""
    return max(1, int(2 * math.log(first)))
