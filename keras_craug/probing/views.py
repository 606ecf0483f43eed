"""Whether an augmentation changes the label, as a mirror does to an arrow."""

import numpy as np

from keras_craug.evaluation import paired
from keras_craug.probing.heads import Examples
from keras_craug.probing.ridge import Equations, Penalties, Ridge
from keras_craug.probing.spaces import Space

_SKILL_LOST, _STANDARD_ERRORS = 0.15, 3


def misleads(examples: Examples, changed: np.ndarray, parts: list[int]) -> bool:
    """Whether a head that learnt from the plain features does clearly worse on the changed ones."""
    space = Space.of(examples.views[0], parts)
    equations = Equations(space(examples.views[0])[None], examples.weights(0), examples.folds)
    ridge = Ridge(equations, Penalties(strength=1.0))
    plain, viewed = (
        examples.evidence(ridge.out_of_fold(examples.targets, x)) for x in (None, space(changed))
    )
    is_clear = paired.in_standard_errors(plain.matches - viewed.matches) > _STANDARD_ERRORS
    return is_clear and viewed.skill < (1 - _SKILL_LOST) * plain.skill
