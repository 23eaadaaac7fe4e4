"""The claims of Maître's section 5, on both angiograms: entropy as a gauge of convergence."""

from collections.abc import Iterator

import pandas as pd

from entroseg.papers.verdict import Claim, Tables, span

_IMAGES = ("angiogram", "second_angiogram")
_VESSELS = 2
_SIMILAR_BITS = 0.1
_FEW_PIXELS = 0.005


def claims(tables: Tables) -> Iterator[Claim]:
    curves, runs, accuracy = (
        pd.concat([tables[f"{image}/{name}"].assign(image=image) for image in _IMAGES])
        for name in ("curves", "runs", "accuracy")
    )
    yield from _entropies(curves)
    yield from _schedules(runs.reset_index(drop=True))
    yield from _accuracy(accuracy)


def _entropies(curves: pd.DataFrame) -> Iterator[Claim]:
    each = curves.groupby(["image", "run", "label"])[["radiometric", "spatial", "joint"]]
    change = each.last() - each.first()
    for column, text, sign in (
        ("radiometric", "Contextual classification usually raises the radiometric entropy", 1),
        ("spatial", "Contextual classification lowers the spatial entropy", -1),
        ("joint", "The global entropy of a class has usually dropped at convergence", -1),
    ):
        yield Claim(
            text,
            "a rise" if sign > 0 else "a fall",
            f"true of {{held}} curves; the change is {span(change[column], '+.2f')} bit",
            sign * change[column] > 0,
        )

    annealed = curves.dropna(subset="temperature")
    last = annealed.groupby(["image", "label", "run"])["joint"].last().groupby(["image", "label"])
    gaps = last.max() - last.min()
    yield Claim(
        "All annealing schedules end at a similar global entropy",
        "similar (Figure 7)",
        f"at most {gaps.max():.3f} bit apart; within {_SIMILAR_BITS} for {{held}} classes",
        gaps <= _SIMILAR_BITS,
    )
    hot = annealed.query("temperature == 20 and label == @_VESSELS").groupby(["image", "run"])
    start, peak, end = (hot["spatial"].agg(which) for which in ("first", "max", "last"))
    yield Claim(
        "At T = 20 the vessels' spatial entropy first rises, then falls to its limit",
        "a serious disorder (Figure 8)",
        f"in {{held}} runs; it starts at {span(start)} bits, peaks at {span(peak)} and ends at "
        + span(end),
        (peak > start + _SIMILAR_BITS) & (peak > end + _SIMILAR_BITS),
    )


def _schedules(runs: pd.DataFrame) -> Iterator[Claim]:
    annealed = runs.dropna(subset="temperature")
    # A run that never settled took longer than any that did.
    sweeps = annealed.assign(took=annealed["settled_at"].fillna(annealed["sweeps"] + 1)).pivot(
        index=["image", "temperature"], columns="decay", values="took"
    )
    yield Claim(
        "Fast cooling, p = 0.8, converges sooner",
        "a gain in time (Figure 7)",
        f"settles in {span(sweeps[0.8], '.0f')} sweeps, against {span(sweeps[0.9], '.0f')} at "
        "p = 0.9; sooner in {held} cases",
        sweeps[0.8] < sweeps[0.9],
    )
    hot = annealed.query("temperature == 20")["changed_by_opposite_start"]
    icm = runs.query("run == 'ICM'").set_index("image")
    yield Claim(
        "A high initial temperature makes annealing independent of its start",
        "nearly all initial information is lost",
        f"with the same random numbers, the opposite start changes {span(hot, '.2%')} of the "
        f"pixels at T = 20, against {span(icm['changed_by_opposite_start'], '.2%')} with ICM",
        hot < 1e-4,
    )
    gain = annealed["image"].map(icm["energy"]) - annealed["energy"]
    yield Claim(
        "Annealing reaches a better optimum than greedy descent",
        "an optimal convergence",
        f"below ICM's energy in {{held}} runs, by {span(gain, '.4f')} a pixel",
        gain > 0,
    )
    changed = annealed["changed_after_settling"]
    yield Claim(
        "The entropies tell when the classification has converged",
        "the paper's thesis",
        f"stopping when they settle takes {span(annealed['settled_at'], '.0f')} of "
        f"{annealed['sweeps'].max()} sweeps and changes {span(changed, '.2%')} of the pixels; "
        f"under {_FEW_PIXELS:.1%} in {{held}} runs",
        changed < _FEW_PIXELS,
    )


def _accuracy(accuracy: pd.DataFrame) -> Iterator[Claim]:
    contextual = accuracy.query("kind == 'contextual'")
    for kind, text, published, rival in (
        (
            "threshold",
            "Context improves on the histogram's classes",
            "Figures 5 and 6",
            "threshold",
        ),
        (
            "filter",
            "Contextual methods beat blind filters",
            "less blind",
            "best filter at its best threshold",
        ),
    ):
        if contextual.empty:
            yield Claim(text, published, "these images come without a truth")
            continue
        best = accuracy[accuracy["kind"] == kind].groupby("image")["vessel_iou"].max()
        yield Claim(
            text,
            published,
            f"vessel IoU {span(contextual['vessel_iou'])}, against {span(best)} for the {rival}; "
            "better in {held} runs",
            contextual["vessel_iou"] > contextual["image"].map(best),
        )
