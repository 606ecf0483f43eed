"""The state of a model's random streams, which Keras neither separates nor saves."""

import keras
from keras import ops


def stream_states(model: keras.Layer) -> list[keras.Variable]:
    """Returns the `(seed, counter)` variable of every seed generator in the model."""
    weights = {id(weight) for weight in model.weights}
    return [variable for variable in model.variables if id(variable) not in weights]


def restart(layer: keras.Layer, seed: int) -> None:
    """Makes a layer's draws depend on `seed` alone, and leaves the global seed as it is."""
    for index, state in enumerate(stream_states(layer)):
        state.assign([seed + index, 0])


def separate(states: list[keras.Variable]) -> None:
    """Reseeds any stream that repeats an earlier one: equal seeds would give equal views."""
    taken: set[int] = set()
    for state in states:
        seed, counter = (int(x) for x in ops.convert_to_numpy(state))
        while seed in taken:
            seed += 1
        taken.add(seed)
        state.assign([seed, counter])
