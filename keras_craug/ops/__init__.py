"""Pure tensor functions, which the layers apply with the parameters that they draw."""

import keras  # noqa: F401  Keras must load before any module here does: see `registration`.
