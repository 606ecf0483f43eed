"""A picture of the copies that `check` found."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from keras_craug import storage
from keras_craug.data.examples import Example
from keras_craug.modalities import Modality

_MOST_PAIRS, _PAIRS_ACROSS, _NAME_LENGTH = 36, 3, 26


def write(path: Path, sets: Sequence[Sequence[Example]], format: Modality) -> None:
    """Draws the first and the last of each set side by side."""
    pairs = [(members[0], members[-1]) for members in sets[:_MOST_PAIRS]]
    rows = -(-len(pairs) // _PAIRS_ACROSS)
    figure = Figure((4 * _PAIRS_ACROSS, 2.2 * rows + 0.4))
    figure.suptitle(
        f"Two files from each of {len(pairs)} of the {len(sets)} sets of copies",
        y=1 - 0.08 / figure.get_figheight(),
    )
    height, top = 2.2 / figure.get_figheight(), 1 - 0.4 / figure.get_figheight()
    for number, pair in enumerate(pairs):
        row, column = divmod(number, _PAIRS_ACROSS)
        for side, example in enumerate(pair):
            left = (column + 0.05 + 0.45 * side) / _PAIRS_ACROSS
            axes = figure.add_axes(
                (left, top - (row + 0.97) * height, 0.44 / _PAIRS_ACROSS, 0.78 * height)
            )
            content = format.piece(format.decode(example.content), example.span)
            axes.imshow(format.as_picture(content), "magma", aspect="auto")
            title = f"{example.name[-_NAME_LENGTH:]}\n{example.label[:_NAME_LENGTH]}"
            axes.set_title(
                title.encode(errors="replace").decode(), parse_math=False, fontsize=7, pad=2
            )
            axes.set_axis_off()
    with storage.atomically(path) as partial:
        figure.savefig(partial, format="png")
