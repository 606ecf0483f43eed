"""Imports point one way."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "keras_craug"
MODULES = sorted(str(path.relative_to(PACKAGE)) for path in PACKAGE.rglob("*.py"))

PLUMBING = {"errors", "progress", "storage", "tables", "types"}
MAY_IMPORT = {
    "ops": set(),
    "media": set(),
    "losses": set(),
    "schedules": set(),
    "invariance": {"model"},
    "data": {"media"},
    "layers": {"media", "ops"},
    "backbones": {"media", "ops"},
    "model": {"losses", "ops"},
    "presets": {"layers"},
    "serving": {"data", "layers"},
    "evaluation": {"data", "serving"},
}
MAY_IMPORT["runs"] = set(MAY_IMPORT)
MAY_IMPORT["cli"] = {"data", "runs", "serving"}
MAY_IMPORT |= {name: set() for name in PLUMBING} | {"__main__": {"cli"}, "__init__": {*MAY_IMPORT}}


def imports(module):
    for node in ast.walk(ast.parse((PACKAGE / module).read_text(encoding="utf-8"))):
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
