"""`CRAugModel`, and the parts that only it uses. Nothing here knows of images or audio."""

from keras_craug.model.craug_model import CRAugModel

__all__ = ["CRAugModel"]
