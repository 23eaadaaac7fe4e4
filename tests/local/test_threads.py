"""The pool keeps its order, and work that is started early changes no outcome."""

import threading
import time

import pytest

from entroseg.compiled.threads import (
    alongside,
    each_tile,
    get_threads,
    map_threads,
    meanwhile,
    set_threads,
)


@pytest.fixture(autouse=True)
def three_threads():
    before = get_threads()
    set_threads(3)
    yield
    set_threads(before)


def test_tiles_come_in_order_and_few_wait_for_the_caller():
    begun = []

    def work(number):
        begun.append(number)
        time.sleep(0.001 * (number % 3 == 0))
        return map_threads(abs, [number, -number])

    for number, outcome in enumerate(each_tile(work, range(200), "Working")):
        assert outcome == [number, number] and len(begun) < number + 30
    assert sorted(begun) == list(range(200))


def test_after_an_error_no_tile_is_still_at_work():
    working = set()

    def work(number):
        if number == 2:
            raise ValueError(number)
        working.add(number)
        time.sleep(0.02)
        working.remove(number)

    with pytest.raises(ValueError, match="2"):
        map_threads(work, range(100))
    assert not working


def test_early_work_that_fails_stops_neither_the_rest_nor_the_caller():
    done = threading.Event()
    with meanwhile([lambda: 1 / 0, done.set], threads=1):
        assert done.wait(60)


def test_one_thread_starts_no_early_work():
    set_threads(1)
    done = threading.Event()
    with meanwhile([done.set]):
        assert not done.wait(0.05)


def test_work_alongside_runs_during_the_block():
    done = threading.Event()
    with alongside(done.set):
        assert done.wait(60)


@pytest.mark.parametrize("threads", [1, 3])
def test_work_alongside_is_done_after_the_block_and_its_fault_is_raised(threads):
    set_threads(threads)
    done = []
    with alongside(lambda: done.append(time.sleep(0.02))):
        pass
    assert done
    with pytest.raises(ZeroDivisionError), alongside(lambda: 1 / 0):
        pass
