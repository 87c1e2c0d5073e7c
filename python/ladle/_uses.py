"""What a sort does with each column, which decides how pandas' columns are given to it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_TOKENS = re.compile(r"""'[^']*'|"[^"]*"|`([^`]*)`|([^\W\d]\w*)""")


def listed(value: Any) -> list[str]:
    """The names in a key that takes a column, a sort key's map, or a list of those."""
    values = value if isinstance(value, list) else [value]
    named = (one.get("column") if isinstance(one, dict) else one for one in values)
    return [str(one) for one in named if one is not None]


def names_in(value: Any) -> set[str]:
    return set(listed(value))


def map_at(keys: dict[str, Any], key: str) -> dict[str, Any]:
    """The job's parser refuses what is no map."""
    value = keys.get(key)
    return value if isinstance(value, dict) else {}


def texts_in(value: Any) -> list[str]:
    if isinstance(value, dict):
        return texts_in([*value, *value.values()])
    if isinstance(value, list):
        return [text for one in value for text in texts_in(one)]
    return [str(value)]


@dataclass(frozen=True)
class Uses:
    ordered: set[str] = field(default_factory=set)
    valued: set[str] = field(default_factory=set)  # matched, or computed with
    fills: dict[str, Any] | None = None  # for the rows that a join finds no match for

    @staticmethod
    def of_sort(keys: dict[str, Any], looped: list[str]) -> "Uses":
        """Any of the texts that a `for` has `looped` over may stand for a variable."""

        def with_variables(texts: set[str]) -> set[str]:
            return texts | set(looped) if any("{" in text for text in texts) else texts

        groups = map_at(keys, "groups")
        ordered = names_in(keys.get("by")) | names_in(groups.get("min"))
        valued = names_in(groups.get("sum")) | names_in(groups.get("mean"))
        for join in keys.get("join") or ():
            valued |= names_in(join.get("by") if isinstance(join, dict) else None)
        expressions = texts_in([keys.get("where") or "", *map_at(keys, "compute").values()])
        for text in with_variables(set(expressions)):
            valued |= {quoted or plain for quoted, plain in _TOKENS.findall(text)}
        return Uses(with_variables(ordered | names_in(groups.get("max"))), with_variables(valued))

    def of_join(self, join: dict[str, Any], missing: Any) -> "Uses":
        """By the names that the columns have in the other table."""
        prefix = str(join.get("prefix") or "")
        ordered, valued = (
            {name.removeprefix(prefix) for name in names if name.startswith(prefix)}
            for names in (self.ordered, self.valued)
        )
        fills = {str(k): v for k, v in missing.items()} if isinstance(missing, Mapping) else None
        return Uses(ordered, valued | their_keys(join) | set(fills or ()), fills)


def their_keys(join: dict[str, Any]) -> set[str]:
    return names_in(join.get("to") or join.get("by"))


def is_brought(name: str, join: dict[str, Any]) -> bool:
    if join.get("columns") is None:
        return name not in their_keys(join)
    return any(f"{name}/".startswith(f"{one}/") for one in names_in(join["columns"]))
