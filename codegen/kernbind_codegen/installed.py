"""Which targets there are. Finding them imports none of them."""

import pkgutil
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

GROUP = "kernbind.targets"


def own_targets() -> list[EntryPoint]:
    """One for each folder of `targets`, so that they work in a checkout that is not installed."""
    folders = pkgutil.iter_modules([str(Path(__file__).with_name("targets"))])
    names = [folder.name for folder in folders if folder.ispkg]
    return [EntryPoint(name, f"{__package__}.targets.{name}:render", GROUP) for name in names]


def all_targets() -> list[EntryPoint]:
    found = {(each.name, each.value): each for each in (*own_targets(), *entry_points(group=GROUP))}
    return [found[key] for key in sorted(found)]


def target_names() -> list[str]:
    return sorted({each.name for each in all_targets()})
