"""How the number of classes was found."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from entroseg.figures.style import ACCENT, INK, MUTED, PAGE_WIDTH, styled


@styled
def draw_search(summary: dict[str, Any]) -> Figure:
    """From `Model.summary()`: what each count gains, and the spaces that were compared."""
    figure = Figure(figsize=(PAGE_WIDTH, 2.7))
    figure.set_layout_engine("none")  # Fixed margins spare every command a second drawing.
    margins = {"left": 0.1, "right": 0.98, "bottom": 0.17, "top": 0.88, "wspace": 0.6}
    counts, spaces = figure.subplots(1, 2, gridspec_kw=margins, width_ratios=(3, 2))
    _draw_scores(counts, summary)
    _draw_spaces(spaces, summary.get("spaces", []))
    return figure


def _draw_scores(axes: Axes, summary: dict[str, Any]) -> None:
    chosen = summary["n_classes"]
    counts = [row["classes"] for row in summary["scores"]]
    colours = [ACCENT if count == chosen else MUTED for count in counts]
    axes.bar(counts, [row["gain"] for row in summary["scores"]], color=colours, width=0.7)
    axes.axhline(0, color=INK, linewidth=0.8)
    title = f"Classes: {chosen}"
    if summary["runner_up"] is not None:
        title = f"Found: {summary.get('found', chosen)}. Runner-up: {summary['runner_up']}"
    axes.set(title=title, xlabel="Classes", ylabel="Gain over one class")
    axes.set_xlim(0.5, max(counts, default=1) + 0.7)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _draw_spaces(axes: Axes, spaces: list[dict[str, Any]]) -> None:
    lengths = [space["length"] for space in spaces]
    excess = [length - min(lengths) for length in lengths]
    colours = [MUTED if more else ACCENT for more in excess]
    axes.scatter(excess, range(len(spaces)), color=colours, zorder=2)
    axes.set_yticks(range(len(spaces)), map(_name, spaces))
    axes.set(title="Feature spaces", xlabel="Score above the best")
    axes.set_ylim(len(spaces) - 0.5 if spaces else 0.5, -0.5)


def _name(space: dict[str, Any]) -> str:
    parts = [
        space["scale"] == "log" and "log",
        space["shading"] and f"{space['shading']} field",
        space["texture"] and "texture",
    ]
    return ", ".join(filter(None, parts)) or "plain"
