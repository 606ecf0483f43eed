"""The error that a user can mend, and helpers for wording it."""

from collections.abc import Iterable, Mapping


class InputError(ValueError):
    """A mistake in the user's data, options or paths. The message says what to change."""


def choose[T](kind: str, name: str, choices: Mapping[str, T]) -> T:
    """Returns `choices[name]`, or raises an error that lists the choices."""
    if name not in choices:
        raise InputError(f"Unknown {kind} {name!r}. Choose from: {', '.join(choices)}.")
    return choices[name]


def some_of(items: Iterable[object], limit: int = 5) -> str:
    """Joins the first few items and counts the rest."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
