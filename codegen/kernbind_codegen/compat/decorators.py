"""The decorators that shape a frontend's API. Names and roles are compared in `members`."""

from collections.abc import Iterator

from ..spec import model
from ..targets.python.accepts import Accepts
from .versions import Break

_BREAKS_IF_ADDED = {
    "acceptsValue": "its parameters become tagged values in the C ABI",
    "kinds": "Python raises and builds a subclass for each kind",
    "misuse": "a wrong argument raises another error",
    "stale": "a released handle raises another error",
    "threadBound": "other threads can no longer use it",
    "unsafe": "Rust callers need an `unsafe` block",
    "variadic": "Python no longer takes it as one list",
    "when": "the other kinds lose the field",
}
_BREAKS_IF_REMOVED = {
    "acceptsValue": "plain values are no longer taken for it",
    "blocking": "its asynchronous twin goes",
    "kinds": "the classes of its kinds go",
    "misuse": "a wrong argument raises another error",
    "python": "Python's protocol goes",
    "pythonAccepts": "Python callers may be passing that",
    "pythonIdentity": "handles that differed in Python may now be equal",
    "pythonReturns": "Python callers may rely on that type",
    "shorthand": "a number or a tuple no longer stands for it",
    "stale": "a released handle raises another error",
    "threadBound": "Rust no longer lends it to a closure",
    "variadic": "Python no longer takes its items one by one",
    "when": "the field is no longer sure to be there",
}


def compare_decorators(what: str, old: model.Node, new: model.Node) -> Iterator[Break]:
    for name, why in _BREAKS_IF_ADDED.items():
        if (added := new.decorator(name)) and not old.decorator(name):
            yield Break(added.span, "changed decorator", f"{what} gained `@{name}`, so {why}")
    for name, why in _BREAKS_IF_REMOVED.items():
        lost = [each for each in _promises(old, name) if not _keeps(new, name, each)]
        if lost:
            written = f"@{name}({', '.join(lost)})" if any(lost) else f"@{name}"
            yield Break(new.span, "changed decorator", f"{what} lost `{written}`, and {why}")


def compare_targets(
    what: str, place: model.Node, old: frozenset[str], new: frozenset[str]
) -> Iterator[Break]:
    if new and not (old and old <= new):
        before, after = (", ".join(sorted(each)) or "every target" for each in (old, new))
        yield Break(place.span, "narrowed", f"{what} was for {before}, and is now only for {after}")


def _keeps(node: model.Node, name: str, promise: str) -> bool:
    promises = _promises(node, name)
    takes_all = name == "pythonAccepts" and ("object" in promises or node.decorator("acceptsValue"))
    return bool(takes_all) or promise in promises


def _promises(node: model.Node, name: str) -> list[str]:
    """The parts of a decorator that callers can rely on singly, so that more may be added."""
    arguments = node.arguments_of(name)
    if name == "pythonAccepts" and (accepts := Accepts.of(node)) and arguments:
        return accepts.alternatives(str)
    if returns := name == "pythonReturns" and Accepts.of(node, name):
        return [" | ".join(returns.alternatives(str))]
    return [*arguments] or [""] * bool(node.decorator(name))
