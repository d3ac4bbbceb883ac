"""Tells a thread that went past a barrier or a collective from one that returned before it.

The sign of it is an access from which the barrier can no longer be reached. But an early return may
make accesses too, and the compiler both merges those with the main path's and copies the main
path's into branches. So a launch only raises the suspicion, and unoptimised code, whose branches
are the source's, settles it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from ..ptx.syntax import Instruction
from ..translate.plan import Plan
from .text import (
    ATOMICS,
    COLLECTIVES,
    ENDS,
    Graph,
    functions_with,
    is_block_barrier,
    places,
    results,
    sources,
)

_MAX_MEETINGS = 64
Line = tuple[str, int]


def _is_meeting(op: Instruction) -> bool:
    return op.opcode in COLLECTIVES or op.has("warp") or is_block_barrier(op)


def _sign(op: Instruction) -> str | None:
    """The sort of access that it is, of those that the compiler can merge with each other."""
    if op.space in ("local", "param", "const"):
        return None
    return "atom" if op.opcode in ATOMICS else op.opcode if op.opcode in ("ld", "st") else None


def _lines(plan: Plan, op: Instruction) -> set[Line]:
    """Its own, and those of the calls that were inlined."""
    found, location = set(), op.location
    while location:
        if location.line:
            found.add((PurePath(plan.unit.files.get(location.file, "")).name, location.line))
        location = location.inlined_at
    return found


def _leads_to(plan: Plan, test: Callable[[Instruction], bool]) -> Callable[[Instruction], bool]:
    callees = functions_with(plan, test)
    return lambda op: test(op) or not callees.isdisjoint(plan.targets(op))


class Meetings:
    """A kernel's barriers and collectives, and the calls that lead to any."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.graph = Graph(plan.kernel)
        self.leads_to_one = _leads_to(plan, _is_meeting)
        self.original: dict[Instruction, Instruction] = {}
        for function in plan.order:
            self.original |= self._unrolled(Graph(function))
        ops = list(filter(self.leads_to_one, self.graph.body))
        originals = dict.fromkeys(self.original.get(op, op) for op in ops)
        self.ops = sorted(originals, key=lambda op: not is_block_barrier(op))[:_MAX_MEETINGS]
        bits = {op: 1 << index for index, op in enumerate(self.ops)}
        self.bits = {op: bits.get(self.original.get(op, op), 0) for op in ops}
        self.marks = [self.bits.get(op, 0) for op in self.graph.body]

    def _unrolled(self, graph: Graph) -> dict[Instruction, Instruction]:
        """Map the copies that unrolling a loop made of one meeting to the first of them."""
        alike: dict[Hashable, list[int]] = defaultdict(list)
        for index, op in enumerate(graph.body):
            if op.location and op.location.line and self.leads_to_one(op):
                alike[op.name, op.location, *self.plan.targets(op)].append(index)
        groups = [group for group in alike.values() if group[1:]]
        bits = {at: 1 << at for group in groups for at in group}
        ahead = graph.ahead([bits.get(at, 0) for at in range(len(graph.body))])
        return {
            graph.body[at]: graph.body[group[0]]
            for group in groups
            if any(ahead[target] & bits[at] for at in group for target in graph.successors[at])
            for at in group
        }

    @cached_property
    def beyond(self) -> dict[Instruction, int]:
        """For what may be a thread's last access, the bits of the meetings it cannot get to."""

        def counts(op: Instruction) -> bool:
            return bool(_sign(op)) and (op.opcode != "ld" or op.space == "shared")

        def shows_more(op: Instruction) -> bool:
            return op.guard is None and (counts(op) or is_block_barrier(op))

        graph, every = self.graph, (1 << len(self.ops)) - 1
        exits = [op.opcode in ENDS or op is graph.body[-1] for op in graph.body]
        ahead, ends = graph.ahead(self.marks), graph.ahead(list(map(int, exits)), shows_more)
        return {
            op: every & ~ahead[index]
            for index, op in enumerate(graph.body)
            if counts(op) and (exits[index] or ends[index + 1])
        }


def went_past(plan: Plan, unoptimised: Plan | None, number: int, place: int) -> bool:
    """Whether a thread whose last access was at `place` had skipped the meeting of this number."""
    meetings, (_, access) = Meetings(plan), places(plan)[place - 1]
    graph, marks = meetings.graph, [each >> number & 1 for each in meetings.marks]
    ahead, behind = graph.ahead(marks), graph.behind(marks)
    lines = _lines(plan, meetings.ops[number]), _lines(plan, access)
    if not (levels := unoptimised and list(_in_source(unoptimised, *lines, _sign(access)))):
        # A merged access stores whichever value its path chose, or to whichever address.
        choices = [each for op in graph.body if op.opcode == "selp" for each in results(op)]
        chosen = graph.reached([*choices, *graph.reassigned])
        return bool(behind[graph.body.index(access)]) and chosen.isdisjoint(sources(access))
    unmerged = Counter(
        line
        for index, op in enumerate(graph.body)
        if op is not access and _sign(op) == _sign(access) and not (ahead[index] or behind[index])
        for line in _lines(plan, op)
    )
    for level in levels:
        if not all(each.early <= unmerged for each in level):
            return False
        if any(each.follows for each in level):
            return True
    return False


class _Setting(NamedTuple):
    """How a meeting stands to an access, in the source."""

    follows: bool  # Whether the access comes after it.
    early: Counter[Line]  # Like accesses of the paths that return early.


def _in_source(
    plan: Plan, meeting: set[Line], access: set[Line], sign: str | None
) -> Iterator[list[_Setting]]:
    """Find a meeting and an access by their lines, in each function from the kernel inwards."""
    meets, is_alike = _leads_to(plan, _is_meeting), _leads_to(plan, lambda op: _sign(op) == sign)

    def setting(graph: Graph, chosen: Instruction) -> _Setting:
        marks = [int(op is chosen) for op in graph.body]
        ahead, behind = graph.ahead(marks), graph.behind(marks)
        alike = {
            at: _lines(plan, op)
            for at, op in enumerate(graph.body)
            if is_alike(op) and not ahead[at]
        }
        # What leaves a loop from its middle stands before the loop's last instruction.
        last = max(at for at, leads_back in enumerate(ahead) if leads_back)
        after = {at for at in alike if behind[at] and at > last}
        found = {at for at in after if alike[at] & access or not access}
        rejoins = graph.ahead([int(at in found) for at in range(len(marks))])
        early = (line for at in alike.keys() - after if not rejoins[at] for line in alike[at])
        return _Setting(bool(found), Counter(early))

    for graph in map(Graph, reversed(plan.order)):
        if ops := [op for op in graph.body if meets(op) and meeting & _lines(plan, op)]:
            yield [setting(graph, op) for op in ops]
