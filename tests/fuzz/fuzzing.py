"""Feeds damaged samples to a reader, which must neither raise from its insides nor hang.

Each test takes a few seeded rounds. With KERNBIND_FUZZ_SECONDS, it goes on for that much CPU time,
from the seed KERNBIND_FUZZ_SEED.
"""

import itertools
import os
import random
import re
import signal
import time
import traceback
from contextlib import contextmanager

import pytest

SECONDS = float(os.environ.get("KERNBIND_FUZZ_SECONDS", 0))
_FIRST_SEED = int(os.environ.get("KERNBIND_FUZZ_SEED", 0))
_HANG_SECONDS = 5  # Of CPU time, where a round takes milliseconds.

_PIECE = re.compile(r"[%$]?[A-Za-z_]\w*|\.\w+|\d\w*|\s+|.", re.DOTALL)
_NUMBERS = [
    *map(str, (0, 1, 2, 3, 7, 127, 128, 255, 256, -1, 65536, 10**9 - 1, 2**31, 2**40, 2**64)),
    *("08", "0x", "0xFFFFFFFF", "1e999", "0f7FC00000", "9" * 5000, "\N{ARABIC-INDIC DIGIT THREE}"),
]
_MARKS = [*"(){}[]<>,;:.\"'\\#@!|*=-+\n\0\N{SUPERSCRIPT TWO}é", "/*", "//", "\\\n", "\udcff"]
_WORDS = [0, 1, 0xFF, 0xFFFF, 1 << 24, (1 << 31) - 1, (1 << 32) - 1, (1 << 64) - 1]


class Hang(BaseException):
    pass


@contextmanager
def no_hang():
    def give_up(*_):
        raise Hang

    previous = signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, _HANG_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


def fuzz(read, damage, samples, rounds):
    """Call `read(damage(random, sample))`, and fail with one example of each fault."""
    faults, end = {}, time.process_time() + SECONDS
    for seed in itertools.count(_FIRST_SEED) if SECONDS else range(rounds):
        chance = random.Random(seed)
        damaged = damage(chance, chance.choice(samples))
        try:
            with no_hang():
                read(damaged)
        except (Exception, Hang) as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [each for each in frames if "kernbind_" in each.filename] or frames
            trace = "".join(traceback.format_list(ours[-3:]))
            place = type(error), ours[-1].filename, ours[-1].lineno
            faults.setdefault(place, f"seed {seed}: {error!r:.300}\n{trace}")
        if SECONDS and time.process_time() > end:
            print(f"{seed - _FIRST_SEED + 1} rounds")
            break
    if faults:
        pytest.fail("\n".join(faults.values()), pytrace=False)


def damaged_text(chance, text):
    pieces = _PIECE.findall(text)
    for _ in range(chance.choice((1, 1, 1, 2, 4))):
        at = chance.randrange(len(pieces) or 1)
        end, others = at + chance.choice((1, 1, 1, 2, 3, 8)), pieces or [""]
        match chance.randrange(12):
            case 0:
                del pieces[at:end]
            case 1:
                pieces.insert(at, chance.choice(_MARKS))
            case 2:
                start = chance.randrange(len(others))
                pieces[at:at] = others[start : start + chance.randrange(1, 20)]
            case 3 if chance.random() < 0.2:
                del pieces[at:]
            case 4 if chance.random() < (1 if SECONDS else 0.1):  # What time may be quadratic in.
                run = "".join(pieces[at:end])
                pieces.insert(at, run * (chance.choice((300, 60_000)) // (len(run) or 1)))
            case 5 | 6:
                numbers = [i for i, piece in enumerate(pieces) if piece[:1].isdigit()]
                for index in chance.sample(numbers, min(len(numbers), 1)):
                    pieces[index] = chance.choice(_NUMBERS)
            case _:  # A piece of the same sort gets furthest.
                words = [i for i, piece in enumerate(pieces) if len(piece.strip()) > 1]
                for index in chance.sample(words, min(len(words), 1)):
                    alike = [pieces[i] for i in words if _sort(pieces[i]) == _sort(pieces[index])]
                    pieces[index] = chance.choice(alike)
    return "".join(pieces)


def _sort(piece):
    return piece[0].isalpha() or piece[0]


def damaged_bytes(chance, data):
    data = bytearray(data)
    for _ in range(chance.choice((1, 1, 2, 8))):
        # Headers come first, and tables last.
        span = chance.choice((128, 2048, len(data), len(data)))
        at = chance.randrange(min(span, len(data)) or 1)
        at = chance.choice((at, len(data) - 1 - at))
        match chance.randrange(12):
            case 0:
                del data[at : at + chance.choice((1, 8, len(data)))]
            case 1 | 2 | 3 | 4:
                width = chance.choice((2, 4, 8))
                at -= at % width
                data[at : at + width] = chance.choice(_WORDS).to_bytes(8, "little")[:width]
            case _:
                data[at : at + 1] = chance.randbytes(1)
    return bytes(data)
