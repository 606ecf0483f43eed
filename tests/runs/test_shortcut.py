"""`predict` through a run's own ONNX or LiteRT export."""

import shutil

import numpy as np
import pytest

import keras_craug as craug
from keras_craug.serving import runtimes
from tests import helpers

pytest.importorskip("tf2onnx")
pytest.importorskip("ai_edge_litert")


@pytest.fixture
def calls(monkeypatch):
    """The formats whose runtimes were used."""
    made, run = [], runtimes.run
    monkeypatch.setattr(runtimes, "run", lambda name, *rest: made.append(name) or run(name, *rest))
    return made


@pytest.mark.parametrize("format", ["onnx", "litert"])
def test_the_command_answers_alike_without_keras(format, image_run, pictures, tmp_path):
    run, paths = shutil.copytree(image_run, tmp_path / "run"), sorted(pictures.glob("*/0.png"))
    expected = craug.predict(run, paths)
    craug.export(run, tmp_path / "model", format)
    code = """
        import sys
        sys.modules["keras"] = sys.modules["tensorflow"] = None
        from keras_craug.cli import main
        sys.argv.insert(1, "predict")
        main()
    """
    _, *rows = (x.split(",") for x in helpers.python(code, run, *paths).splitlines())
    assert [row[:2] for row in rows] == [[x.path, x.label] for x in expected]
    numbers = [(x.confidence, x.unknown, x.novelty) for x in expected]
    np.testing.assert_allclose(np.array(rows)[:, 2:].astype(float), numbers, atol=2e-3)


def test_an_export_is_used_only_while_it_gives_the_runs_answers(audio_run, tmp_path, calls):
    run = shutil.copytree(audio_run, tmp_path / "run")

    def is_used(seconds=0.1, **options):
        calls.clear()
        assert len(craug.predict(run, helpers.tone(200, 8000, seconds)[None], **options)) == 1
        return bool(calls)

    path = craug.export(run, tmp_path / "first.onnx", "onnx").path
    assert is_used()
    assert not is_used(seconds=3)
    assert not is_used(average=2)
    path.write_bytes(b"another model")
    assert not is_used()

    craug.export(run, tmp_path / "second.onnx", "onnx")
    assert is_used()
    (run / "thresholds.json").write_text('{"high": 0.01}')
    assert not is_used()
