"""What a fit chose, in plain words."""

from typing import Any

_SHADING = {
    None: "No shading was taken out.",
    "broad": "Broad shading was taken out.",
    "fine": "An uneven background was taken out.",
}


def explain(summary: dict[str, Any]) -> list[str]:
    """From the content of summary.json."""
    model, count = summary["model"], summary["model"]["n_classes"]
    first = f"{count} class{'es' * (count > 1)}"
    if "found" not in model:
        first += f" ({summary['stop_reason']})"
    elif summary["settings"]["classes"] != "auto":
        first += f", as asked. The search found {model['found']}."
    elif model["runner_up"] is not None:
        behind = "close" if model["margin"] < 0.3 else "well"
        first += f". The runner-up was {model['runner_up']}, {behind} behind."
    beta = model["beta"]
    smoothing = "hardly" if beta < 0.1 else "lightly" if beta < 1 else "strongly"
    lines = [
        f"The values were taken {'in logarithms' if model['scale'] == 'log' else 'as they are'}.",
        _SHADING[model["shading"]],
        f"Classes differ in their {'values and texture' if model['texture'] else 'values'}.",
        f"The labels were {smoothing} smoothed (beta {beta:.2g}).",
    ]
    if model["fill_label"] is not None:
        lines.append(
            f"Label {model['fill_label']} is the fill around the scene. --nodata leaves it out."
        )
    adapted = summary["adaptation"]
    if adapted["gain"]:
        gains, offsets = (", ".join(f"{x:.3g}" for x in adapted[k][:6]) for k in ("gain", "offset"))
        lines.append(f"The values were adapted by a gain of {gains} and an offset of {offsets}.")
    if adapted["pixel_ratio"]:
        lines.append(f"Its pixels are {adapted['pixel_ratio']:.3g} times as wide as the model's.")
    if summary["misfit"]:
        lines.append(f"The model's misfit is {summary['misfit']:.2g}.")
    if summary["settled_at"]:
        lines.append(f"The entropies settled at sweep {summary['settled_at']}.")
    elif summary["settings"]["stop"] == "entropy":
        lines.append("The solver ended before the entropies had settled.")
    if summary["n_classes"] < count:
        lines.append(f"The legend merges the classes into {summary['n_classes']}.")
    return [first, "  " + " ".join(lines[:2]), "  " + " ".join(lines[2:])]
