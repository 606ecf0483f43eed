"""What the labels mean, and so how a model is trained, read and scored."""

from keras_craug.tasks.base import Task
from keras_craug.tasks.single_label import SingleLabel

__all__ = ["SingleLabel", "Task"]
