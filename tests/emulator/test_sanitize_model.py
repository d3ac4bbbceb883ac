"""Random programs get the verdict of a plain happens-before model."""

import random
from itertools import combinations

import numpy as np
import pytest

from kernbind_emulator import Fault, FaultKind
from tests.emulator.harness import Program
from tests.emulator.sanitizing import sanitized

pytestmark = pytest.mark.parametrize("model", ["sanitized"], indirect=True)
BLOCKS, THREADS, STEPS, BYTES = 2, 64, 8, 32
NOTHING, READ, WRITE, ATOMIC, SYNCWARP, SYNCTHREADS = range(6)
# In each step, a thread does what its row of the script says. The atomic's address is spelled
# differently from the loads', or they would be taken to prepare it.
SOURCE = f"""
template <class T> __device__ unsigned touch(char* at, bool writes, unsigned value) {{
    if (!writes) return *(T*)at;
    *(T*)at = value * 0x01010101u;
    return 0;
}}
KERNEL interpret(uint4* script, char* global, unsigned* sums, int in_shared) {{
    __shared__ unsigned shared[{BYTES // 4}];
    if (threadIdx.x < {BYTES // 4}) shared[threadIdx.x] = 0;
    __syncthreads();
    unsigned me = blockIdx.x * {THREADS} + threadIdx.x, sum = 0;
    #pragma unroll 1
    for (int step = 0; step < {STEPS}; step++) {{
        auto [what, where, size, value] = script[step * {BLOCKS * THREADS} + me];
        char* at = (in_shared ? (char*)shared : global) + where;
        if (what == {SYNCTHREADS}) __syncthreads();
        else if (what == {SYNCWARP}) __syncwarp(where);
        else if (what == {ATOMIC}) atomicXor((unsigned*)at + (size - 4), 0x80808080);
        else if (what && size == 1) sum += touch<char>(at, what == {WRITE}, value);
        else if (what && size == 2) sum += touch<short>(at, what == {WRITE}, value);
        else if (what) sum += touch<int>(at, what == {WRITE}, value);
    }}
    sums[me] = sum;
}}"""
ACTORS = (0, 1, 9, 17, 33, 64)


def random_script(rng):
    script, values = np.zeros((STEPS, BLOCKS * THREADS, 4), np.uint32), iter(range(1, 128))
    for step in script:
        choice = rng.random()
        if choice < 0.15:
            step[:, 0] = SYNCTHREADS
        elif choice < 0.45:
            lanes = rng.choice([range(32), range(16), *combinations((0, 1, 9, 17), 2)])
            step[list(lanes), :2] = SYNCWARP, sum(1 << lane for lane in lanes)
        else:
            for thread in rng.sample(ACTORS, rng.randint(1, 2)):
                what = rng.choice([READ, READ, WRITE, ATOMIC])
                size = 4 if what == ATOMIC else rng.choice([1, 2, 4])
                step[thread] = what, rng.randrange(0, 12, size), size, next(values)
    return script


def has_race(script, in_shared):
    """Each thread carries the set of the accesses that happen before it."""
    known, accesses = [set() for _ in range(BLOCKS * THREADS)], []
    for step in script:
        for what in (SYNCWARP, SYNCTHREADS):
            for block in range(BLOCKS):
                group = [t for t in np.flatnonzero(step[:, 0] == what) if t // THREADS == block]
                pooled = set().union(*(known[thread] for thread in group))
                for thread in group:
                    known[thread] = set(pooled)
        for thread in np.flatnonzero(step[:, 0]).tolist():
            what, where, size, _ = step[thread].tolist()
            if what in (READ, WRITE, ATOMIC):
                cells = {(in_shared and thread // THREADS, where + at) for at in range(size)}
                for index, (other, touched) in enumerate(accesses):
                    clash = cells & touched and (what != other or what == WRITE)
                    if clash and index not in known[thread]:
                        return True
                known[thread].add(len(accesses))
                accesses.append((what, cells))
    return False


def verdicts(source, scripts, in_shared, nbytes):
    """Return how many scripts race, and how many of those pass."""
    races = missed = 0
    for script in scripts:
        memory, sums = np.zeros(nbytes, np.uint8), np.zeros(BLOCKS * THREADS, np.uint32)
        racy = has_race(script, in_shared)
        races += racy
        try:
            sanitized(source).run("interpret", BLOCKS, THREADS, script, memory, sums, in_shared)
        except Fault as fault:
            assert racy and fault.kind is FaultKind.RACE, fault
        else:
            missed += racy
    return races, missed


@pytest.mark.parametrize("in_shared", [0, 1])
def test_no_false_alarms_and_few_misses(in_shared):
    rng = random.Random(in_shared)
    races, missed = verdicts(SOURCE, (random_script(rng) for _ in range(300)), in_shared, BYTES)
    assert 60 < races < 270
    # Only two of a byte's reads and atomic updates are remembered.
    assert missed <= races // 50


# A gang can run all of this one. Its words straddle two pages of history.
WORDS, FIRST_WORD = 320, 232
GANG_SOURCE = f"""
KERNEL interpret(uint4* script, unsigned* global, unsigned* sums, int) {{
    __shared__ unsigned shared[{WORDS}];
    for (int word = threadIdx.x; word < {WORDS}; word += {THREADS}) shared[word] = 0;
    __syncthreads();
    unsigned me = blockIdx.x * {THREADS} + threadIdx.x, sum = 0;
    #pragma unroll 1
    for (int step = 0; step < {STEPS}; step++) {{
        auto [what, where, size, value] = script[step * {BLOCKS * THREADS} + me];
        if (what == {SYNCTHREADS}) __syncthreads();
        if (what == {SYNCWARP}) __syncwarp();
        if (what == {READ}) sum += MEMORY[where / 4];
        if (what == {WRITE}) MEMORY[where / 4] = value;
    }}
    sums[me] = sum;
}}"""


def script_of_rows(rng):
    script = np.zeros((STEPS, BLOCKS * THREADS, 4), np.uint32)
    script[..., 2], script[..., 3] = 4, np.arange(script[..., 3].size).reshape(STEPS, -1) + 1
    for step in script:
        choice = rng.random()
        if choice < 0.3:
            step[:, 0] = SYNCTHREADS
        elif choice < 0.4:
            step[:32, 0] = SYNCWARP
        else:
            count, stride = rng.choice([3, 9, 20]), rng.choice([1, 1, 1, 1, 1, 2, 0])
            row = step[rng.choice([0, 0, 0, 1, 20, 64]) :][:count]
            row[:, 0] = rng.choice([READ, READ, WRITE])
            row[:, 1] = 4 * (FIRST_WORD + rng.choice([0, 0, 1, 19]) + stride * np.arange(count))
    return script


@pytest.mark.parametrize("memory", ["global", "shared"])
def test_gangs_give_the_same_verdicts(memory, monkeypatch):
    monkeypatch.setattr(Program, "lockstep", True)
    rng, source = random.Random(memory), GANG_SOURCE.replace("MEMORY", memory)
    scripts = (script_of_rows(rng) for _ in range(200))
    races, missed = verdicts(source, scripts, int(memory == "shared"), 4 * WORDS)
    assert 40 < races < 180
    assert missed <= races // 50
