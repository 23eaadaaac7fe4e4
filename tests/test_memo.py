"""What a memo keeps when not all fits."""

import numpy as np

from entroseg.memo import Memo, remembered

MIB = 1 << 20


def counting():
    calls = []

    @remembered
    def block(name):
        calls.append(name)
        return np.zeros(MIB, np.uint8)

    return block, calls


def test_rounds_that_ask_for_too_much_keep_the_part_that_fits():
    (block, calls), memo = counting(), Memo(2 * MIB)
    with memo.in_use():
        for memo.round in range(3):
            [block(name) for name in "abc"]
    assert "".join(calls) == "abccc"


def test_what_is_urgent_takes_the_place_of_what_is_not():
    (block, calls), memo = counting(), Memo(2 * MIB)
    for memo.round in range(3):
        with memo.in_use(is_urgent=False):
            [block(name) for name in "xy"]
        with memo.in_use():
            [block(name) for name in "ab"]
    assert "".join(calls) == "xyab" + "xy" * 2
