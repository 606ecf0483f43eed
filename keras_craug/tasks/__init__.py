"""What the labels mean, and so how a model is trained, read and scored."""

from keras_craug.tasks.base import Task
from keras_craug.tasks.several_labels import SeveralLabels
from keras_craug.tasks.single_label import SingleLabel

TASKS: dict[str, type[Task]] = {task.name: task for task in (SingleLabel, SeveralLabels)}

__all__ = ["TASKS", "SeveralLabels", "SingleLabel", "Task"]
