"""One pass over an image that counts each pairing of a label pattern with a grey level.

A pattern is a site's label followed by its neighbours'. With few possible patterns, each has a row
in a table. With many, only the patterns of a single label do, and the other sites are listed.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from entroseg.compiled.kernel import kernel
from entroseg.compiled.threads import get_threads, map_threads
from entroseg.local.levels import N_LEVELS

_MOST_ROWS = 1 << 15
_FEW_ROWS = 1 << 10
_RUN = 4096
_FOUR_TIMES = np.uint64(0x0001_0001_0001_0001)
_SITES_PER_THREAD = 1 << 20

Cells = tuple[np.ndarray, np.ndarray]
"""Keys (pattern * N_LEVELS + grey level), and the count of each."""


def count_patterns(
    greys: Sequence[np.ndarray],
    index: np.ndarray,
    n_labels: int,
    valid: np.ndarray | None,
    connectivity: int,
) -> list[tuple[np.ndarray, list[Cells]]]:
    """Parts to be added up, each with its patterns (P, 1 + neighbours) and each band's cells."""
    offsets = _offsets(index.shape, connectivity)
    runs = _runs(index.shape)
    possible = n_labels ** len(offsets)
    dense = possible <= min(_MOST_ROWS, max(256, index.size // 16))
    rows = possible if dense else min(n_labels, _MOST_ROWS)
    flat_greys = [grey.ravel() for grey in greys]
    flat_index = index.ravel()
    flat_valid = np.empty(0, np.uint8) if valid is None else valid.ravel().view(np.uint8)

    def count(share: np.ndarray) -> list[tuple[np.ndarray, list[Cells]]]:
        tables = np.empty((len(greys), rows + 1, N_LEVELS), np.uint32)
        # The last code takes the sites that do not count or are listed.
        row_of = np.full(rows + 1, -1) if rows >= _FEW_ROWS else np.arange(rows + 1)
        listed = np.empty(0 if dense else share[:, 1].sum() + 1, np.int64)
        for grey, table in zip(flat_greys, tables, strict=True):
            base = n_labels if dense else 0
            n_listed = _count(
                share, offsets, flat_index, flat_valid, grey, base, table.ravel(), row_of, listed
            )
        codes = np.flatnonzero(row_of[:-1] >= 0)
        codes = codes[tables[0][row_of[codes]].any(axis=1)]
        filled = [_filled(table[row_of[codes]]) for table in tables]
        if dense:
            patterns = codes[:, None] // n_labels ** np.arange(len(offsets))[::-1] % n_labels
        else:
            patterns = np.repeat(codes[:, None], len(offsets), axis=1)
        parts = [(patterns.astype(index.dtype), filled)]
        if n_listed:
            sites = listed[:n_listed]
            patterns = np.stack([flat_index[sites + offset] for offset in offsets]).T
            first_keys, ones = np.arange(n_listed) * N_LEVELS, np.ones(n_listed, np.int64)
            parts.append((patterns, [(first_keys + grey[sites], ones) for grey in flat_greys]))
        return parts

    shares = max(min(get_threads(), index.size // _SITES_PER_THREAD), 1 + (index.size >> 31))
    return [part for parts in map_threads(count, np.array_split(runs, shares)) for part in parts]


def _filled(table: np.ndarray) -> Cells:
    keys = np.flatnonzero(table != 0)
    return keys, table.ravel()[keys].astype(np.int64)


def _offsets(shape: tuple[int, ...], connectivity: int) -> tuple[int, ...]:
    """The site, then its neighbours, in the flattened array. An axis of length 1 has none."""
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    moves = product(*[(0, -1, 1) if length > 1 else (0,) for length in shape])
    near = [move for move in moves if sum(map(abs, move)) <= connectivity]
    return tuple((np.array(near) @ strides).tolist())  # A kernel unrolls its loops over a tuple.


def _runs(shape: tuple[int, ...]) -> np.ndarray:
    """The start and length of stretches of the sites whose neighbours are all in the array."""
    *outer, width = [length for length in shape if length > 1] or [1]
    starts = np.zeros(1, np.int64)
    for length in outer:
        starts = (starts[:, None] * length + np.arange(1, length - 1)).ravel()
    columns = np.arange(1, width - 1, _RUN)
    runs = np.empty((len(starts), len(columns), 2), np.int64)
    runs[..., 0] = starts[:, None] * width + columns
    runs[..., 1] = np.minimum(width - 1 - columns, _RUN)
    return runs.reshape(-1, 2)


@kernel
def _count(
    runs: Any,
    offsets: Any,
    index: Any,
    valid: Any,
    grey: Any,
    base: int,
    table: Any,
    row_of: Any,
    listed: Any,
) -> int:
    """Fill `table`, with patterns coded as numbers in `base`; if that is 0, list the mixed sites.

    In a small table, a code is its own row. In a large one, codes get their rows as they turn up,
    so that the part in use stays in the cache.
    """
    spare, last_row = np.uint16(len(row_of) - 1), max(row_of)
    codes, cells = np.empty(_RUN, np.uint16), np.empty(_RUN, np.uint32)
    whole, mixed = np.ones(_RUN, np.uint8), np.zeros(_RUN, np.uint8)
    eights, fours = mixed.view(np.uint64), codes.view(np.uint64)
    table[: (last_row + 1) * N_LEVELS] = 0
    n_listed = 0
    for run in range(len(runs)):
        start, length = runs[run, 0], runs[run, 1]
        own, levels = index[start:], grey[start:]
        if len(valid):
            for x in range(length):
                whole[x] = 1
            for offset in offsets:
                inside = valid[start + offset :]
                for x in range(length):
                    whole[x] &= np.uint8(inside[x] != 0)
        if base:
            for x in range(length):
                code = np.uint16(0)
                for place in range(len(offsets)):
                    near = index[np.uint64(start + offsets[place]) + np.uint64(x)]
                    code = np.uint16(code * np.uint16(base) + near)
                codes[x] = code
        else:
            for x in range(length):
                codes[x], mixed[x] = own[x], own[x] >= spare
            for place in range(1, len(offsets)):
                others = index[start + offsets[place] :]
                for x in range(length):
                    mixed[x] |= np.uint8(others[x] != own[x])
            for eight in range((length + 7) // 8):
                if eights[eight]:
                    for x in range(8 * eight, min(8 * eight + 8, length)):
                        listed[n_listed] = start + x
                        n_listed += mixed[x] & whole[x]
        for x in range(length if len(valid) or not base else 0):
            codes[x] = np.uint16(np.uint16(whole[x] > mixed[x]) * (codes[x] - spare) + spare)
        if spare < _FEW_ROWS:
            for x in range(length):
                cells[x] = codes[x] * N_LEVELS + levels[x]
            for x in range(length):
                table[cells[x]] += np.uint32(1)
            continue
        for eight in range((length + 7) // 8):
            first, end = np.uint64(8 * eight), np.uint64(min(8 * eight + 8, length))
            row, four = row_of[codes[first]], codes[first] * _FOUR_TIMES
            unlike = (fours[2 * eight] ^ four) | (fours[2 * eight + 1] ^ four)
            if not unlike and row >= 0 and end - first == 8:  # One row serves a region's inside.
                for x in range(8):
                    table[np.uint64(row * N_LEVELS) + levels[first + np.uint64(x)]] += np.uint32(1)
                continue
            for site in range(first, end):
                row = row_of[codes[site]]
                if row < 0:
                    last_row += 1
                    row_of[codes[site]] = row = last_row
                    table[row * N_LEVELS : (row + 1) * N_LEVELS] = 0
                table[np.uint64(row * N_LEVELS) + levels[site]] += np.uint32(1)
    return n_listed
