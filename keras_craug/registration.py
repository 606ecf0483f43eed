"""Registers this package's classes with Keras, so that `.keras` files load.

That waits until something imports Keras, which takes seconds and which `craug --help` and
`craug check` never need.
"""

import importlib
import sys
from types import ModuleType

import wrapt

_WITH_CLASSES = ("backbones", "invariance", "layers", "model", "schedules", "training.own_fit")
# Keras may be imported halfway through one of these, which the others cannot import until it ends.
_AWAITED = ["keras", *(f"keras_craug.{x}" for x in (*_WITH_CLASSES, "losses", "ops"))]

_imported: set[str] = set()


def register_with_keras() -> None:
    """Registers the classes now if Keras is imported, and otherwise as soon as it is."""
    for name in reversed(_AWAITED):
        wrapt.register_post_import_hook(_register_if_ready, name)


def _register_if_ready(module: ModuleType) -> None:
    _imported.add(module.__name__)
    if _imported >= {"keras", *(sys.modules.keys() & _AWAITED)}:
        for name in _WITH_CLASSES:
            importlib.import_module(f"keras_craug.{name}")
