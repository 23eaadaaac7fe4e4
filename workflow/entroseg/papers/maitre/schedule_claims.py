"""The claims of Maître's section 5, on both angiograms: entropy as a gauge of convergence."""

from collections.abc import Iterator

import pandas as pd

from entroseg.papers.maitre.names import BETA_0, CONTEXT, FILTER, FROM_OTSU, FROM_ZONES
from entroseg.papers.verdict import ADDITION, TOLERANCE, Claim, Tables, exceeds, span

_IMAGES = ("angiogram", "second_angiogram")
_VESSELS = 2


def claims(tables: Tables) -> Iterator[Claim]:
    curves, runs, accuracy = (
        pd.concat([tables[f"{image}/{name}"].assign(image=image) for image in _IMAGES])
        for name in ("curves", "runs", "accuracy")
    )
    yield from _entropies(curves)
    yield from _schedules(runs.reset_index(drop=True))
    yield from _accuracy(accuracy)


def _on_both(name: str) -> tuple[str, ...]:
    return tuple(f"{image}/{name}" for image in _IMAGES)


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
            exceeds(sign * change[column], 0),
            evidence=_on_both("ends"),
        )

    annealed = curves.dropna(subset="temperature")
    last = annealed.groupby(["image", "label", "run"])["joint"].last().groupby(["image", "label"])
    gaps = last.max() - last.min()
    yield Claim(
        "All annealing schedules end at a similar global entropy",
        "similar (Figure 7)",
        f"at most {gaps.max():.3f} bit apart; the same for {{held}} classes",
        ~exceeds(gaps, 0),
        evidence=_on_both("figure7"),
    )
    hot = annealed.query("temperature == 20 and label == @_VESSELS").groupby(["image", "run"])
    start, peak, end = (hot["spatial"].agg(which) for which in ("first", "max", "last"))
    yield Claim(
        "At T = 20 the vessels' spatial entropy first rises, then falls to its limit",
        "a serious disorder (Figure 8)",
        f"in {{held}} runs; it starts at {span(start)} bits, peaks at {span(peak)} and ends at "
        + span(end),
        exceeds(peak, start) & exceeds(peak, end),
        evidence=_on_both("figure8"),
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
        evidence=_on_both("figure7"),
    )
    icm = runs.query("run == 'ICM'").set_index("image")
    hot = annealed.query("temperature == 20")
    moved, control = hot["changed_by_opposite_start"], icm["changed_by_opposite_start"]
    yield Claim(
        "A high initial temperature makes annealing independent of its start",
        "nearly all initial information is lost",
        f"with the same random numbers, the opposite start changes {span(moved, '.2%')} of the "
        f"pixels at T = 20, against {span(control, '.2%')} with ICM; under {TOLERANCE:.0%} of "
        "ICM's change in {held} runs",
        moved <= TOLERANCE * hot["image"].map(control),
        evidence=_on_both("runs"),
    )
    changed = annealed["changed_after_settling"]
    share = annealed["settled_at"].fillna(annealed["sweeps"]).sum() / annealed["sweeps"].sum()
    yield Claim(
        "The entropies tell when the classification has converged",
        "the paper's thesis",
        f"stopping when they settle takes {share:.0%} of the sweeps and changes "
        f"{span(changed, '.2%')} of the pixels; the same labels in {{held}} runs",
        changed <= TOLERANCE,
        evidence=_on_both("runs"),
    )
    gain = annealed["image"].map(icm["energy"]) - annealed["energy"]
    yield Claim(
        "Annealing reaches a lower energy than greedy descent",
        "annealing is chosen for its optimal convergence, and compared with no other solver",
        f"below ICM's by {span(gain, '.4f')} nat a pixel; beyond the tolerance in {{held}} runs",
        exceeds(gain, 0),
        evidence=_on_both("runs"),
        kind=ADDITION,
    )


def _accuracy(accuracy: pd.DataFrame) -> Iterator[Claim]:
    """Each run is compared with a control that knows as much as it does about the classes."""
    scored = tuple(f"{image}/accuracy" for image in accuracy["image"].unique())
    best = accuracy.groupby(["kind", "classes", "image"], as_index=False)["vessel_iou"].max()
    runs = accuracy[accuracy["kind"] == CONTEXT]

    both = runs.merge(best[best["kind"] == BETA_0], on=["image", "classes"], suffixes=("", "_0"))
    gains = {
        classes: f"{span(rows['vessel_iou'])} against {span(rows['vessel_iou_0'])} at β = 0"
        for classes, rows in both.groupby("classes")
    }
    yield Claim(
        "Context improves on a classification by grey levels alone",
        "Figures 5 and 6",
        f"with the zones' classes, a vessel IoU of {gains[FROM_ZONES]}; with Otsu's, "
        f"{gains[FROM_OTSU]}; "
        "better in {held} runs",
        exceeds(both["vessel_iou"], both["vessel_iou_0"]),
        evidence=scored,
    )
    filters = best[best["kind"] == FILTER]
    both = runs[runs["classes"] == FROM_ZONES].merge(filters, on="image", suffixes=("", "_filter"))
    worse = exceeds(both["vessel_iou_filter"], both["vessel_iou"]).sum()
    yield Claim(
        "Contextual methods beat blind filters",
        "less blind",
        f"vessel IoU {span(both['vessel_iou'])}, against {span(filters['vessel_iou'])} for the "
        f"best filter at its best threshold; better in {{held}} runs, and worse in {worse}",
        exceeds(both["vessel_iou"], both["vessel_iou_filter"]),
        evidence=scored,
    )
