"""Python's objects as values of one size."""

import datetime
import numbers
import sys
from typing import Any, TypeAlias

import numpy as np

from ._errors import Error
from ._origins import is_pandas

Array: TypeAlias = np.ndarray[Any, Any]


def from_list(name: str, values: list[Any] | tuple[Any, ...]) -> Array:
    """As objects, where NumPy would make text of numbers, or round integers."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise Error(f"{name} has rows of different lengths.") from error
    may_be_rounded = array.dtype.kind in "fc" and (np.abs(array) >= 2**53).any()
    return np.array(values, object) if may_be_rounded or array.dtype.kind in "SU" else array


def missing_among(objects: Array) -> Array:
    if "pandas" in sys.modules:  # whose NA cannot be compared
        return np.asarray(sys.modules["pandas"].isna(objects))
    return np.asarray(np.equal(objects, np.array(None)) | (objects != objects))


def encoded(name: str, objects: Array) -> tuple[Array, dict[str, Any]]:
    """The values, and what their type does not say."""
    items = objects.ravel().tolist()
    kinds = set(map(type, items))

    def are(kind: Any) -> bool:
        return all(issubclass(one, kind) for one in kinds)

    if are(str):
        ends_in_nul = "\0" in "".join(items) and any(text.endswith("\0") for text in items)
        facts = {"is_text": True, "ends_in_nul": ends_in_nul, "may_be_blank": not all(items)}
        return _utf8(name, objects), facts
    if are(bytes):
        values, lengths = objects.astype("S"), np.fromiter(map(len, items), np.int64, len(items))
        return values, {
            "is_bytes": True,
            "length": int(lengths[0]) if (lengths == lengths[0]).all() else None,
            "ends_in_nul": bool(np.char.str_len(values).sum() < lengths.sum()),
        }
    if kinds == {datetime.date}:
        return objects.astype("M8[D]"), {}
    is_naive = are(datetime.datetime) and all(item.tzinfo is None for item in items)
    if is_naive or are(datetime.timedelta):
        return np.array([as_time(item) for item in items]).reshape(objects.shape), {}
    if are(numbers.Complex | np.bool_ | np.datetime64):
        values = np.array(items)
        if values.dtype != object and (values.dtype.kind not in "fc" or _is_exact(values, items)):
            return values.reshape(objects.shape), {}
        if are(numbers.Real):
            raise Error(f"the column {name} has numbers that no one type holds exactly.")
    held = ", ".join(sorted(kind.__name__ for kind in kinds))
    raise Error(f"the column {name} holds objects ({held}). Convert it to text, numbers or dates.")


def as_time(value: Any) -> Any:
    """As NumPy's date or duration, in UTC if it has a zone."""
    if hasattr(value, "to_numpy"):  # NumPy would drop pandas' nanoseconds
        return value.to_numpy()
    if getattr(value, "tzinfo", None) is not None:
        value = value.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    is_duration = isinstance(value, datetime.timedelta | np.timedelta64)
    return np.timedelta64(value) if is_duration else np.datetime64(value)


def is_time(value: Any) -> bool:
    kinds = datetime.date | datetime.timedelta | np.datetime64 | np.timedelta64
    return isinstance(value, kinds) or is_pandas(value, "Period")


def _is_exact(values: Array, items: list[Any]) -> bool:
    pairs = zip(values.tolist(), items, strict=True)
    return all(value == int(item) for value, item in pairs if isinstance(item, int | np.integer))


def _utf8(name: str, texts: Array) -> Array:
    try:
        return texts.astype("S")
    except UnicodeEncodeError:
        pass
    try:
        return np.array([text.encode() for text in texts.flat]).reshape(texts.shape)
    except UnicodeEncodeError as error:
        raise Error(f"the column {name} has text that is not Unicode: {error.object!r}") from error
