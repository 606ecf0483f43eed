"""The forms that a batch of inputs may take: plain, with unlabelled examples, or as views."""

from typing import Any

from keras import ops, tree

from keras_craug.types import Tensor


def split_off_unlabeled(inputs: Any) -> tuple[Any, Any]:
    """Returns the labelled inputs, and the unlabelled ones or None."""
    if isinstance(inputs, dict) and inputs.keys() == {"labeled", "unlabeled"}:
        return inputs["labeled"], inputs["unlabeled"]
    return inputs, None


def one_per_view(inputs: Any, count: int) -> list[Any]:
    """Returns the ready-made views that the inputs hold, or else the inputs `count` times."""
    if not _holds_views(inputs):
        return [inputs] * count
    if len(inputs["views"]) != count:
        raise ValueError(
            f"The model takes {count} views. Pass `views` to CRAugModel to change that. "
            f"Received: {len(inputs['views'])} views"
        )
    return list(inputs["views"])


def plain(inputs: Any) -> Any:
    """Returns what inference classifies: the labelled inputs, and of several views the first."""
    inputs, _ = split_off_unlabeled(inputs)
    return inputs["views"][0] if _holds_views(inputs) else inputs


def example_shapes(batch: Any) -> list[tuple]:
    return [tuple(part.shape[1:]) for part in tree.flatten(batch)]


def concatenate(*batches: Any) -> Any:
    # An unchanged uint8 view can meet an augmented float32 one, which `concatenate` promotes.
    return tree.map_structure(lambda *parts: ops.concatenate(parts, axis=0), *batches)


def rows(batch: Any, start: Tensor = None, stop: Tensor = None) -> Any:
    return tree.map_structure(lambda part: part[start:stop], batch)


def _holds_views(inputs: Any) -> bool:
    if not (isinstance(inputs, dict) and inputs.keys() == {"views"}):
        return False
    if not isinstance(inputs["views"], tuple | list):
        raise ValueError('Ready-made views come as a tuple of batches: {"views": (x1, x2)}.')
    return True
