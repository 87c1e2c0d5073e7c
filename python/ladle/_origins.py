"""What each column was in Python, followed through a job to make a frame of it again."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ._errors import Error
from ._uses import is_brought, listed, map_at, names_in


def is_pandas(value: Any, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), name, ()))


@dataclass(frozen=True)
class Origin:
    label: Any
    dtype: Any = None  # in its frame
    is_index: bool = False
    is_codes: bool = False
    is_bytes: bool = False
    length: int | None = None  # of bytes that all have the same
    ends_in_nul: bool = False  # some of those do, which their padding hides
    may_be_blank: bool = True  # of text
    blank_is_missing: bool = False
    zone: str | None = None  # that a file gave its times


Origins = dict[str, Origin]


def zone_of(dtype: Any) -> Any:
    return getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None)


def _counted_in(origin: Origin) -> Any:
    """What the stored numbers stand for, where their type does not say."""
    dtype = origin.dtype
    if origin.is_codes:
        return list(dtype.categories)
    if is_pandas(dtype, "CategoricalDtype"):
        dtype = dtype.categories.dtype
    return str(dtype) if is_pandas(dtype, "PeriodDtype") else zone_of(dtype) is not None


def merged(name: str, parts: Mapping[str, Origin]) -> Origin:
    """Of a column whose rows come in parts, which are named by where they are."""
    (first, origin), *others = parts.items()
    for place, other in others:
        if _counted_in(other) != _counted_in(parts[first]):
            what = "categories" if other.is_codes or origin.is_codes else "a time zone or period"
            raise Error(f"{name} differs in {what} {first} and {place}. Give it one dtype.")
        dtype = origin.dtype
        if is_pandas(dtype, "CategoricalDtype") and is_pandas(other.dtype, "CategoricalDtype"):
            if not dtype.categories.equals(other.dtype.categories):
                dtype = type(dtype)(dtype.categories.union(other.dtype.categories), dtype.ordered)
        elif str(dtype) != str(other.dtype) and not _counted_in(other):
            dtype = None
        origin = replace(
            origin,
            dtype=dtype,
            is_bytes=origin.is_bytes or other.is_bytes,
            length=origin.length if origin.length == other.length else None,
            ends_in_nul=origin.ends_in_nul or other.ends_in_nul,
            may_be_blank=origin.may_be_blank or other.may_be_blank,
        )
    check_bytes(name, origin)
    return origin


def check_bytes(name: str, origin: Origin) -> None:
    if origin.ends_in_nul and origin.length is None:
        raise Error(
            f"the column {name} has values that end in NUL, which padding would hide. "
            "Give them all one length, as bytes."
        )


def brought(origins: Origins, join: dict[str, Any]) -> Origins:
    """Those of the other table that a join adds, by their names here."""
    prefix = str(join.get("prefix") or "")
    return {
        prefix + name: replace(
            one,
            label=prefix + name if prefix else one.label,
            is_index=False,
            may_be_blank=one.may_be_blank or isinstance(join.get("missing"), dict),
        )
        for name, one in origins.items()
        if is_brought(name, join)
    }


def check_keys(ours: Origins, theirs: Origins, join: dict[str, Any]) -> None:
    for by, to in zip(
        listed(join.get("by")), listed(join.get("to") or join.get("by")), strict=False
    ):
        if by in ours and to in theirs and _counted_in(ours[by]) != _counted_in(theirs[to]):
            raise Error(
                f"`join` cannot match {by} to their {to}: they differ in a time zone or period. "
                "Give them one dtype."
            )


def of_groups(origins: Origins, keys: dict[str, Any]) -> Origins:
    """Of the groups' results that are a column's own values, by their names in that table."""
    groups, found = map_at(keys, "groups"), {}
    for word in ("keys", "min", "max", "first"):
        named = groups.get("by") or keys.get("by") if word == "keys" else groups.get(word)
        for name, origin in origins.items():
            if name not in names_in(named) and not (word == "keys" and named is None):
                continue
            origin = replace(
                origin, blank_is_missing=not origin.may_be_blank
            )  # groups have no mask
            if word == "keys" and groups.get("output"):
                found[name] = origin
                continue
            label = f"{name}_{word}" if groups.get("output") else f"{word}/{name}"
            found[label] = replace(origin, label=label, is_index=False)
    return found
