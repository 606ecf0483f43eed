"""Imports point one way."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

from tests import helpers

PACKAGE = Path(__file__).parents[1] / "keras_craug"
MODULES = sorted(str(path.relative_to(PACKAGE)) for path in PACKAGE.rglob("*.py"))

PLUMBING = {"errors", "internals", "progress", "safe_csv", "storage", "types"}
MAY_IMPORT = {
    "ops": set(),
    "media": set(),
    "losses": set(),
    "schedules": set(),
    "evaluation": set(),
    "registration": set(),
    "options": {"media"},
    "provenance": {"ops"},
    "layers": {"media", "ops"},
    "model": {"losses", "ops"},
    "invariance": {"model"},
    "presets": {"layers"},
    "backbones": {"layers", "media", "ops"},
    "modalities": {"copies", "media", "presets"},
    "tasks": {"evaluation"},
    "copies": set(),
    "probing": {"evaluation", "tasks"},
    "predictor": {"modalities", "ops", "tasks"},
    "data": {"copies", "media", "modalities", "options", "tasks"},
}
MAY_IMPORT["training"] = set(MAY_IMPORT)
MAY_IMPORT["experiments"] = {"data", "evaluation", "options", "provenance", "training"}
MAY_IMPORT["reports"] = {"backbones", "data", "evaluation", "modalities", "predictor", "training"}
MAY_IMPORT["reports"] |= {"probing", "tasks"}
MAY_IMPORT["serving"] = {"backbones", "data", "layers", "modalities", "model", "predictor"}
MAY_IMPORT["serving"] |= {"tasks"}
MAY_IMPORT["runs"] = set(MAY_IMPORT)
MAY_IMPORT["cli"] = {"options", "runs", "serving"}
MAY_IMPORT |= {name: set() for name in PLUMBING} | {"__main__": {"cli"}, "__init__": {*MAY_IMPORT}}


def imports(module):
    """Yields what a module imports at any depth, except only for type checking."""
    tree = ast.parse((PACKAGE / module).read_text(encoding="utf-8"))
    tree.body = [x for x in tree.body if not ast.unparse(x).startswith("if TYPE_CHECKING")]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    "part", {Path(module).parts[0].removesuffix(".py"): 0 for module in MODULES}
)
def test_a_part_imports_only_what_lies_below_it(part):
    names = [
        x
        for module in MODULES
        if Path(module).parts[0] in (part, f"{part}.py")
        for x in imports(module)
    ]
    used = {name.split(".")[1] for name in names if name.startswith("keras_craug.")}
    assert used <= MAY_IMPORT[part] | PLUMBING | {part}
    assert not [name for name in names if name.startswith("keras.src")]


def test_no_modules_import_each_other_in_a_circle():
    files = {f"keras_craug.{x.removesuffix('.py').replace('/', '.')}": x for x in MODULES}
    graph = {
        name: {x if x in files else x.rpartition(".")[0] for x in imports(file)} & files.keys()
        for name, file in files.items()
    }
    assert "keras_craug.data.batches" in graph["keras_craug.data.dataset"]
    graphlib.TopologicalSorter(graph).prepare()


def test_only_the_readers_and_the_modalities_ask_which_modality_it_is():
    question = re.compile(r"""[=!]= "(image|audio)"|isinstance\(.*(Images|Audio)\)""")
    asking = {x for x in MODULES if question.search((PACKAGE / x).read_text(encoding="utf-8"))}
    assert {str(Path(x).parent) for x in asking} == {"media", "data/sources"}


@pytest.mark.parametrize(
    "first", ["keras_craug", "keras_craug.losses", "keras_craug.ops.batch", "keras_craug.presets"]
)
def test_classes_are_registered_whatever_is_imported_first_and_the_script_is_named(first):
    code = f"""
        import sys
        sys.argv[0] = "craug.py"
        import {first}, keras
        print(*keras.saving.get_custom_objects())
    """
    names = "CRAugModel OrbitAverage RampUp CenteredConv2D FusedBlock RandomFlip Pipeline"
    registered = helpers.python(code, KERAS_BACKEND="numpy").split()
    assert {f"keras_craug>{name}" for name in names.split()} <= set(registered)


def test_importing_and_checking_leave_pillow_alone_and_need_no_framework(pictures):
    code = """
        import sys, warnings
        from PIL import Image
        Image.MAX_IMAGE_PIXELS = 10
        import keras_craug
        assert not keras_craug.check(sys.argv[1]).has_problems
        print(Image.MAX_IMAGE_PIXELS, "Bomb" in str(warnings.filters))
        print(*sys.modules.keys() & {"keras", "sklearn", "scipy.stats"})
    """
    assert helpers.python(code, pictures).split() == ["10", "False"]
