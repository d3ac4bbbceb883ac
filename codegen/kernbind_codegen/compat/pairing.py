"""Finding what each old thing has become."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Pairing(Generic[_Item]):
    pairs: list[tuple[_Item, _Item]]
    removed: list[_Item]
    added: list[_Item]


def pair(
    old: Iterable[_Item], new: Iterable[_Item], *keys: Callable[[_Item], Hashable]
) -> Pairing[_Item]:
    """Each key in turn pairs those that are left, where it singles out one on either side."""
    pairs: list[tuple[_Item, _Item]] = []
    removed, added = list(old), list(new)
    for key in keys:
        before, after = _unique(removed, key), _unique(added, key)
        found = [(item, after[value]) for value, item in before.items() if value in after]
        pairs += found
        removed = _without(removed, (item for item, _ in found))
        added = _without(added, (item for _, item in found))
    return Pairing(pairs, removed, added)


def _unique(items: list[_Item], key: Callable[[_Item], Hashable]) -> dict[Hashable, _Item]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return {value: group[0] for value, group in groups.items() if len(group) == 1}


def _without(items: list[_Item], taken: Iterable[_Item]) -> list[_Item]:
    identities = set(map(id, taken))
    return [item for item in items if id(item) not in identities]
