"""Teaching a second head to tell events from background, and from each other."""

import numpy as np

from keras_craug.evaluation import calibration
from keras_craug.predictor import Detector
from keras_craug.probing.ridge import Equations, Penalties, Ridge
from keras_craug.probing.spaces import Space
from keras_craug.training import scenes
from keras_craug.training.excerpts import Excerpts
from keras_craug.training.features import Inputs
from keras_craug.training.fitted import Fitted
from keras_craug.training.plan import Plan

_NEVER = -30.0


def fit(plan: Plan, fitted: Fitted, found: Excerpts) -> Detector:
    labels = found.dataset.labels if fitted.labels is None else fitted.labels
    windows, marks, folds = scenes.compose(plan, found, labels)
    features = fitted.mean_features(Inputs.of_arrays(windows))[:, None]
    space = Space.of(features, [0])
    ridge = Ridge(Equations(space(features)[None], np.ones(len(folds)), folds), Penalties(1.0))
    scale, offsets = calibration.fit_sigmoids(ridge.out_of_fold(marks), marks)
    kernel, bias = ridge.solve(marks)
    kernel = scale * space.scale * space.basis @ kernel * marks.any(0)
    bias = np.where(marks.any(0), scale * bias + offsets - space.centre[0] @ kernel, _NEVER)
    return Detector(
        kernel.astype("float32"), bias.astype("float32"), np.array(found.guides_pooling)
    )
