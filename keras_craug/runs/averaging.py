"""The `--average` option of `evaluate`, `predict` and `export`."""

from dataclasses import replace
from functools import partial

from keras_craug.errors import InputError
from keras_craug.invariance import GROUPS, OrbitAverage
from keras_craug.model import streams
from keras_craug.predictor import Predictor
from keras_craug.runs import stored_model
from keras_craug.runs.folder import RunFolder

_MOST_SAMPLES = 64


def predictor_of(run: RunFolder, average: str | int | None) -> Predictor:
    """Returns the run's model, averaged over a named group or over a number of its own views."""
    predictor = stored_model.read(run)
    if average is None:
        return predictor
    if average in GROUPS and predictor.format.has_symmetries:
        wrap = partial(OrbitAverage, over=str(average))
    elif str(average).isdecimal() and 1 <= int(average) <= _MOST_SAMPLES:
        views = predictor.format.augmentation(run.preset())
        streams.restart(views, run.options().seed)
        wrap = partial(OrbitAverage, over=views, samples=int(average))
    else:
        raise InputError(
            f"Cannot average over {average!r}. Give a number of views up to {_MOST_SAMPLES} or, "
            f"for images, one of: {', '.join(GROUPS)}."
        )
    predictor = replace(predictor, average=wrap)
    predictor.body.build((None, *predictor.format.shape))
    return predictor
