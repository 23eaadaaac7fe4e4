"""The claims of Maître's sections 3 and 4: the entropies, and what filters do to them."""

# ruff: noqa: RUF001  (the primes are the paper's)

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from entroseg.papers.verdict import ADDITION, MISPRINT, Claim, Tables, exceeds, span

_SYMBOLS = {"spatial": "ζ′", "radiometric_original": "ε′", "radiometric_filtered": "ε″"}
_STRONG_FALL = 0.25
_SPREAD = ("text/table1", "text/spread")


def claims(tables: Tables) -> Iterator[Claim]:
    paper = tables["published/maitre_table1"].set_index("filter")
    yield from _definitions(tables)
    yield from _signs(tables, paper)
    yield from _orderings(tables, paper)
    filtered = paper.drop("original")
    worked_out = (filtered["radiometric_original"] - filtered["radiometric_filtered"]).round(2)
    agrees = np.isclose(worked_out, filtered["difference"])
    slips = [f"{name} should read {value:.2f}" for name, value in worked_out[~agrees].items()]
    yield Claim(
        "Table 1's last column is the difference of the two before it",
        ", ".join(f"{value:.2f}" for value in filtered["difference"]),
        "; ".join(["true in {held} rows", *slips]),
        agrees,
        evidence=("text/table1",),
        kind=MISPRINT,
    )


def _definitions(tables: Tables) -> Iterator[Claim]:
    curves = pd.concat([tables["angiogram/curves"], tables["second_angiogram/curves"]])
    yield Claim(
        "The radiometric and spatial entropies are bounded (equations 9 and 10)",
        "at most 8 bits for 256 greys, and 4 bits for 4 neighbours of 2 classes",
        f"at most {curves['radiometric'].max():.2f} and {curves['spatial'].max():.3f} bits; "
        "within both bounds at {held} points of the curves",
        (curves["radiometric"] <= 8) & (curves["spatial"] <= 4),
        evidence=("angiogram/figure8", "second_angiogram/figure8"),
    )
    patterns = tables["text/patterns"].set_index("pattern")
    yield Claim(
        "A class of one grey level has no radiometric entropy",
        "0 bits",
        "0 bits in {held} patterns",
        ~exceeds(patterns["radiometric"], 0),
        evidence=("text/patterns",),
    )
    spatial = patterns["spatial"]
    yield Claim(
        "Spatial entropy is low for a compact class, and for one regularly spread in another",
        "low",
        f"{spatial['compact']:.2f} bit for a disc and {spatial['interleaved']:.2f} for a "
        f"chequerboard, against {spatial['random']:.2f} for random labels",
        spatial.drop("random") < spatial["random"] / 4,
        evidence=("text/patterns",),
    )


def _signs(tables: Tables, paper: pd.DataFrame) -> Iterator[Claim]:
    published, text = (
        _changes(paper.reset_index().assign(scene="", coding="")),
        _changes(tables["text/spread"]),
    )
    yield Claim(
        "Every filter strongly lowers the spatial entropy",
        f"by {span(published['fall'], '.0%')}",
        f"by {span(text['fall'], '.0%')}; by a quarter or more in {{held}} cases",
        text["fall"] >= _STRONG_FALL,
        evidence=_SPREAD,
    )
    # The radiometric entropies do not depend on the coding: count each case once.
    once = text[text["coding"] == "counts"]
    yield Claim(
        "Every filter raises the radiometric entropy of the original greys, ε′",
        "a small increase",
        "it rises in {held} cases",
        exceeds(once["rise"], 0),
        evidence=_SPREAD,
    )
    least, most = published["rise"].min(), published["rise"].max()
    yield Claim(
        "Filtering raises ε′ by about 0.5 bit",
        f"{span(published['rise'])} bit in Table 1",
        f"{once['rise'].mean():.2f} bit on average; within the published range in {{held}} cases",
        ~exceeds(least, once["rise"]) & ~exceeds(once["rise"], most),
        evidence=_SPREAD,
    )
    yield Claim(
        "Filtering corrects the grey levels: ε″ is below ε′",
        f"by {span(published['difference'])} bit",
        f"by {span(once['difference'])} bit; below in {{held}} cases",
        exceeds(once["difference"], 0),
        evidence=_SPREAD,
    )
    pages = _changes(tables["documents/filters"]).query("coding == 'counts'")
    yield Claim(
        "Filtering trades ζ′ for ε′ on real pages too",
        "shown on one very noisy text only",
        f"ζ′ falls and ε′ rises in {{held}} cases; ζ′ changes by {span(-pages['fall'], '+.0%')}",
        exceeds(pages["spatial_before"], pages["spatial"]) & exceeds(pages["rise"], 0),
        evidence=("documents/filters", "documents/pages"),
        kind=ADDITION,
    )


def _orderings(tables: Tables, paper: pd.DataFrame) -> Iterator[Claim]:
    paper = paper.drop("original")
    spread = tables["text/spread"].query("filter != 'original'")
    for column, symbol in _SYMBOLS.items():
        cases = spread if column == "spatial" else spread.query("coding == 'counts'")
        values = cases.pivot(index=["scene", "coding"], columns="filter", values=column)
        ranked = paper[column].sort_values().index
        if column != "radiometric_filtered":
            yield Claim(
                f"Of the five filters, {ranked[-1]} leaves the highest {symbol}",
                f"{paper[column].max():.2f} bits",
                "the highest in {held} tables",
                exceeds(values[ranked[-1]], values[ranked[:-1]].max(axis=1)),
                evidence=_SPREAD,
            )
        yield Claim(
            f"The filters rank as in Table 1 by {symbol}",
            " < ".join(ranked),
            "{held} pairs of filters are in that order; on average "
            + " < ".join(values.mean().sort_values().index),
            [
                exceeds(values[high], values[low])
                for low, high in combinations(ranked, 2)
                if exceeds(paper[column][high], paper[column][low])  # The paper has ties too.
            ],
            evidence=_SPREAD,
        )
    distances = tables["text/distances"].query("coding == 'counts'")
    others = distances.query("series == 'other scenes'")["rms"]
    yield Claim(
        "The cells of Table 1 have their published values",
        "see Table 1",
        f"the 15 filtered cells lie {distances['rms'].iloc[0]:.2f} bit RMS away on the chosen "
        f"scene, and {span(others)} on {len(others)} others; "
        "the values depend on the paper's image, which is not available",
        evidence=_SPREAD,
    )


def _changes(table: pd.DataFrame) -> pd.DataFrame:
    """The filtered rows, with the share by which ζ falls and the bits by which ε rises."""
    plain = table["filter"] == "original"
    rows = table[~plain].merge(table[plain], on=["scene", "coding"], suffixes=("", "_before"))
    return rows.assign(
        fall=1 - rows["spatial"] / rows["spatial_before"],
        rise=rows["radiometric_original"] - rows["radiometric_original_before"],
    )
