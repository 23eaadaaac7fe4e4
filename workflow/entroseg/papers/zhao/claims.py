"""The claims of Zhao et al. They are judged on the published rule alone, never on entroseg's."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from entroseg.papers.verdict import MISPRINT, Claim, Tables, exceeds, span
from entroseg.papers.zhao.names import BORROWED, C_MEANS, FITTED, HMRF_FCM, TOLD

_PAIR = ["split_threshold", "merge_threshold"]
_GRIDS = ("mosaic/thresholds", "optical/thresholds", "radar/thresholds")


def claims(tables: Tables) -> Iterator[Claim]:
    maps = pd.concat(
        tables[f"{group}/thresholds"].assign(group=group)
        for group in ("mosaic", "optical", "radar")
    )
    yield from _mosaic(tables)
    yield from _scenes(tables, maps[maps["segmenter"] == HMRF_FCM])
    yield from _criteria(tables)
    yield _speed(tables["timings/entropy_kl"])


def _speed(timings: pd.DataFrame) -> Claim:
    seconds = timings.pivot(index="size", columns="method", values="seconds")
    ratios = seconds.drop(columns="entropy-KL").div(seconds["entropy-KL"], axis=0)
    return Claim(
        "It is much faster than other methods with an unknown number of classes",
        "no timing is given",
        "in stored timings, "
        + " and ".join(f"{name} takes {span(ratios[name], '.1f')} times as long" for name in ratios)
        + "; twice as long or more in {held} cases",
        ratios >= 2,
        evidence=("timings/entropy_kl",),
    )


def _mosaic(tables: Tables) -> Iterator[Claim]:
    results = tables["mosaic/results"].set_index("rule")
    ours, other = results.loc[HMRF_FCM], results.loc[C_MEANS]
    paper = tables["published/zhao_table1"].set_index("class")
    cells = tables["mosaic/thresholds"].groupby("segmenter")["right"]
    yield Claim(
        "The mosaic goes from 2 classes to its true 3",
        "2, then 3",
        f"{ours['initial']:.0f}, then {ours['classes']}, with thresholds fitted to it; "
        f"{cells.sum()[HMRF_FCM]} of the {cells.size()[HMRF_FCM]} pairs tried are right",
        [ours["right"]],
        evidence=("mosaic/figure1", "mosaic/thresholds"),
    )
    total = paper.loc["producer_accuracy", "user_accuracy"]
    yield Claim(
        "The mosaic's total accuracy is that of Table 1, or better",
        f"{total}%",
        f"{ours['accuracy']:.2%}",
        [not exceeds(total / 100, ours["accuracy"])],
        evidence=("mosaic/table1",),
    )
    stop = ", where we stop it" if ours["capped"] else ""
    yield Claim(
        "Splitting overshoots, and merging brings the count back",
        "9 classes after splitting",
        f"{ours['after_splitting']:.0f} after splitting{stop}; {ours['classes']} after merging",
        [ours["after_splitting"] > ours["classes"]],
        evidence=("mosaic/figure1",),
    )
    yield _arithmetic(paper)
    starts = tables["mosaic/starts"]
    runs, shown = starts[starts["rule"] == HMRF_FCM], tables["mosaic/split_classes"]
    split = runs[runs["after_splitting"] > runs["initial"]]
    yield Claim(
        "Several of the split classes coincide, with the same mean and variance",
        "of 9 classes, 6 are distinct (Figure 1c)",
        f"of the {len(shown)} classes in our Figure 1c, {shown['same_as'].nunique()} are distinct; "
        "some coincide in {held} other runs that split",
        split["distinct"] < split["with_pixels"],
        evidence=("mosaic/split_classes", "mosaic/starts"),
    )
    yield Claim(
        "The result does not depend on the initial segmentation",
        "totally free from its influence",
        f"right in {{held}} runs from other seeds and {span(runs['initial'], '.0f')} classes, "
        f"which end at {span(runs['classes'], '.0f')}",
        runs["right"],
        evidence=("mosaic/starts",),
    )
    runs = starts[starts["rule"] == C_MEANS]
    yield Claim(
        "The strategy works with other segmenters too",
        "any statistical segmenter; none is shown",
        f"on {C_MEANS}, with its own thresholds, the mosaic gets {other['classes']} classes at "
        f"{other['accuracy']:.1%}; right in {{held}} runs from other starts",
        runs["right"],
        evidence=("mosaic/starts",),
    )


def _arithmetic(paper: pd.DataFrame) -> Claim:
    names = list(paper.columns.drop(["total", "user_accuracy"]))
    counts = paper.loc[names, names].to_numpy()
    right = np.diag(counts)
    worked_out = (
        100 * np.r_[right / counts.sum(1), right / counts.sum(0), right.sum() / counts.sum()]
    )
    printed = np.r_[
        paper.loc[names, "user_accuracy"], paper.loc["producer_accuracy", [*names, "user_accuracy"]]
    ]
    agrees = np.abs(worked_out - printed) <= 0.05
    slips = [f"{p}% should read {w:.1f}%" for p, w in np.c_[printed, worked_out][~agrees]]
    return Claim(
        "Table 1's percentages follow from its counts",
        ", ".join(f"{value:.1f}" for value in printed),
        "; ".join(["true of {held}", *slips]),
        agrees,
        evidence=("published/zhao_table1",),
        kind=MISPRINT,
    )


def _scenes(tables: Tables, maps: pd.DataFrame) -> Iterator[Claim]:
    for group, published in (("optical", "3, 3, 3 and 2 classes"), ("radar", "the exact number")):
        results = tables[f"{group}/results"]
        fitted, borrowed, told = (results[results["rule"] == r] for r in (FITTED, BORROWED, TOLD))
        yield Claim(
            f"It finds the classes of {group} scenes, given suitable thresholds",
            f"{published}, on 4 of 4",
            "with thresholds fitted knowing the answer, the covers are right on {held} and the "
            f"count on {fitted.eval('classes == expected').sum()}; the covers are right on "
            f"{borrowed['right'].sum()} with the mosaic's thresholds, and on {told['right'].sum()} "
            "when HMRF-FCM alone is told the count",
            fitted["right"],
            evidence=(f"{group}/segmentations", f"{group}/results"),
        )
    right = maps.pivot(index=_PAIR, columns=["group", "scene"], values="right")
    split, merge = best = right.sum(axis=1).idxmax()
    yield Claim(
        "It finds the number automatically: one pair of thresholds serves every scene",
        "always finds the appropriate number; no threshold is given",
        f"the best single pair, θe = {split:g} and θd = {merge:g}, is right on {{held}} scenes",
        right.loc[best],
        evidence=_GRIDS,
    )
    marked = {
        (group, scene)
        for group in ("optical", "radar")
        for scene in tables[f"{group}/results"].query("not exact_truth")["scene"]
    }
    counted = maps.assign(counted=maps["classes"] == maps["expected"])
    some = counted.groupby(["group", "scene"])[["right", "counted"]].any()
    lenient = some["right"] | (some["counted"] & some.index.isin(marked))
    yield Claim(
        "Three segmentations suffice, with no iteration",
        "3",
        "every run has three; some pair of thresholds is right on {held} scenes, or on "
        f"{lenient.sum()} if only the count is checked where there is no exact truth",
        some["right"],
        evidence=_GRIDS,
    )
    counts = (
        maps.groupby(["group", "scene", "split_threshold"])["after_splitting"].first().unstack()
    )
    least, most = counts.iloc[:, 0], counts.iloc[:, -1]
    yield Claim(
        "A smaller split coefficient θe gives more classes",
        "more",
        f"{span(least, '.0f')} after splitting at θe = {least.name:g}, and {span(most, '.0f')} at "
        f"{most.name:g}; more on {{held}} scenes",
        least > most if counts.shape[1] > 1 else (),
        evidence=_GRIDS,
    )


def _criteria(tables: Tables) -> Iterator[Claim]:
    entropies, pairs = tables["mosaic/class_entropies"], tables["mosaic/class_pairs"]
    share, parted = _above(entropies, "split_below", ~entropies["pure"])
    yield Claim(
        "A class that mixes covers has more entropy than a pure one (equation 9)",
        "in general, so that a threshold tells them apart",
        f"true of {share:.0%} of the pairs within a scene; some θe parts them on {{held}} scenes",
        parted,
        evidence=("mosaic/criteria",),
    )
    share, parted = _above(pairs, "kl", ~pairs["same_cover"])
    yield Claim(
        "Two classes of one cover have less KL information than two of different covers",
        "less than a threshold",
        f"true of {share:.0%} of the pairs within a scene; some θd parts them on {{held}} scenes",
        parted,
        evidence=("mosaic/criteria",),
    )
    means = entropies.groupby(["scene", "classes"])["entropy"].mean()
    steps = means.groupby("scene").diff().dropna()
    yield Claim(
        "The entropy of a class falls as classes multiply, as equation 10 supposes",
        "falls (section 1), though section 2.2 says that it rises",
        "the mean entropy falls in {held} steps to a larger count",
        exceeds(0, steps),
        evidence=("mosaic/entropy_by_count",),
    )


def _above(table: pd.DataFrame, column: str, higher: pd.Series) -> tuple[float, pd.Series]:
    """How often a `higher` row is above another of its scene, and in which scenes it always is."""
    pairs = table[higher].merge(table[~higher], on="scene", suffixes=("", "_other"))
    above = exceeds(pairs[column], pairs[f"{column}_other"])
    return above.mean(), above.groupby(pairs["scene"]).all()
