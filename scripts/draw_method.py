"""Draws the README's picture. The views are real draws, and the predictions are made up."""

import keras
import numpy as np
from draw_gallery import DOCS, SIDE, draws, scenes
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from keras_craug import presets

INK, BLUE, ORANGE = "#1d2127", "#2563a8", "#d9730d"
ROWS = (2.45, 0.75)
PREDICTIONS = ((0.1, 0.7, 0.15, 0.05), (0.3, 0.45, 0.1, 0.15))


def picture(axes: Axes, image: np.ndarray, x: float, y: float, title: str) -> None:
    extent = (x - 0.6, x + 0.6, y - 0.6, y + 0.6)
    axes.imshow(np.clip(image, 0, 255) / 255, extent=extent, interpolation="bicubic")
    label(axes, title, x, y + 0.74)


def label(axes: Axes, text: str, x: float, y: float, colour: str = INK, ha: str = "center") -> None:
    axes.text(x, y, text, color=colour, ha=ha, va="center")


def arrow(axes: Axes, start: tuple, end: tuple, colour: str = INK, style: str = "-|>") -> None:
    axes.annotate("", end, start, arrowprops={"arrowstyle": style, "color": colour})


if __name__ == "__main__":
    keras.utils.set_random_seed(3)
    figure = Figure((9.6, 3.35))
    axes = figure.add_axes((0, 0, 1, 1))
    batch, middle = scenes(), np.mean(ROWS)
    picture(axes, batch[0], 0.8, middle, "example")
    views = draws(presets.image(SIDE), batch, len(ROWS))
    for number, (view, shares, y) in enumerate(zip(views, PREDICTIONS, ROWS, strict=True), start=1):
        picture(axes, view, 2.9, y, f"view {number}")
        axes.bar(6.1 + 0.24 * np.arange(4), np.multiply(shares, 1.1), 0.2, y - 0.4, color=BLUE)
        for start, end in (((1.45, middle), 2.25), ((3.55, y), 4.05), ((5.35, y), 5.9)):
            arrow(axes, start, (end, y))
        arrow(axes, (7.05, y), (7.55, y))
        label(axes, "cross-entropy\nwith the label", 7.65, y, ha="left")
    axes.add_patch(FancyBboxPatch((4.2, 0.4), 1, 2.4, "round,pad=0.1", fc="#e8edf4", ec=BLUE))
    label(axes, "one\nclassifier", 4.7, middle)
    label(axes, "predictions", 6.46, ROWS[0] + 0.74)
    arrow(axes, (6.46, ROWS[1] + 0.4), (6.46, ROWS[0] - 0.45), ORANGE, "<|-|>")
    label(
        axes,
        "consistency: they should agree,\nwhatever the label says",
        6.65,
        middle,
        ORANGE,
        "left",
    )
    axes.set(xlim=(0, 9.6), ylim=(0, 3.35))
    axes.set_axis_off()
    figure.savefig(DOCS / "images" / "method.webp", dpi=110, pil_kwargs={"quality": 90})
