"""A run's learning curves as a picture."""

import io
from typing import Any

IF_MEASURED = ("eval/exploitability",)
DIAGNOSTICS = ("entropy", "value_loss", "explained_variance", "approx_kl", "clip_fraction")


def draw_curves(rows: list[dict[str, Any]], title: str) -> bytes:
    """A PNG of the evaluations with their intervals, and the main diagnostics."""
    from matplotlib.figure import Figure  # slow to import; and unlike pyplot it needs no display

    figure = Figure(figsize=(12, 6.5), layout="constrained")
    figure.suptitle(title)
    strength, *panels = figure.subplots(2, 3).ravel()
    keys = dict.fromkeys(key for row in rows for key in row)
    for prefix in (key.removesuffix("/mean_payoff") for key in keys if key.endswith("/mean_payoff")):
        steps, means = _series(rows, f"{prefix}/mean_payoff")
        (line,) = strength.plot(steps, means, marker=".", label=prefix.replace("eval/", "against ", 1))
        low, high = (_series(rows, f"{prefix}/ci95_{end}")[1] for end in ("low", "high"))
        strength.fill_between(steps, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
        strength.legend()
    strength.axhline(0, color="grey", linewidth=0.8)
    strength.set(title="mean payoff, with 95% interval", xlabel="million decisions")
    shown = [*(key for key in IF_MEASURED if key in keys), *DIAGNOSTICS]
    for panel, key in zip(panels, shown, strict=False):  # those at the end make room
        panel.plot(*_series(rows, key), linewidth=1, marker="." if key in IF_MEASURED else "")
        panel.set(title=key.removeprefix("eval/").replace("_", " "), xlabel="million decisions")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()


def _series(rows: list[dict[str, Any]], key: str) -> tuple[list[float], list[float]]:
    logged = [row for row in rows if key in row]
    return [row["step"] / 1e6 for row in logged], [row[key] for row in logged]
