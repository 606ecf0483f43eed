"""The figures of reports and comparisons. They use no global Matplotlib state."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from keras_craug.evaluation.calibration import Bin
from keras_craug.evaluation.paired import Difference

_BLUE, _ORANGE, _GREY = "#2563a8", "#d9730d", "#8a8f98"


def curves(history: Sequence[Mapping[str, float]], kept_epoch: int) -> Figure:
    figure = Figure((9, 2.9), layout="constrained")
    panels = {
        "Accuracy": {"accuracy": "training views", "val_accuracy": "validation"},
        "Loss": {"loss": "training objective", "val_loss": "validation, calibrated"},
        "Agreement between views": {"agreement": "training views"},
    }
    panels = {title: lines for title, lines in panels.items() if lines.keys() <= history[0].keys()}
    for axes, (title, lines) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for (key, label), colour in zip(lines.items(), (_BLUE, _ORANGE), strict=False):
            values = [row[key] for row in history]
            axes.plot(range(1, len(values) + 1), values, ".-", ms=2, color=colour, label=label)
        axes.axvline(kept_epoch, color=_GREY, linestyle=":", label="kept epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, nbins=5))
        if title != "Loss":
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        _tidy(axes, title=title, xlabel="epoch").legend(frameon=False, fontsize="small")
    return figure


def reliability(bins: Sequence[Bin]) -> Figure:
    figure = Figure((4, 3.6), layout="constrained")
    axes = figure.subplots()
    confidence, accuracy, examples = np.transpose(bins)
    axes.plot((0, 1), (0, 1), color=_GREY, linestyle=":")
    axes.scatter(confidence, accuracy, 8 + 400 * examples / examples.sum(), _BLUE, clip_on=False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    _tidy(axes, xlabel="confidence", ylabel="accuracy", xlim=(0, 1), ylim=(0, 1))
    return figure


def differences(by_method: Mapping[str, Difference], control: str) -> Figure:
    figure = Figure((7, 0.5 * len(by_method) + 1), layout="constrained")
    axes = figure.subplots()
    for row, difference in enumerate(by_method.values()):
        mean, low, high = (100 * value for value in difference)
        colour = _GREY if not difference.is_measurable else _BLUE if mean > 0 else _ORANGE
        axes.errorbar(
            mean, row, xerr=[[mean - low], [high - mean]], fmt="o", color=colour, capsize=4
        )
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(by_method)), list(by_method))
    label = f"points of balanced accuracy over {control}, with 95% intervals"
    _tidy(axes, xlabel=label, ylim=(len(by_method) - 0.5, -0.5))
    return figure


def _tidy(axes: Axes, **properties: object) -> Axes:
    axes.set(**properties)
    axes.spines[["top", "right"]].set_visible(False)
    return axes
