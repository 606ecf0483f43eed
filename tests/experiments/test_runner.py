from pathlib import Path

import pytest

from keras_craug import provenance, storage
from keras_craug.experiments import records, runner
from keras_craug.experiments.records import Record


def test_a_broken_experiment_resumes_and_a_finished_or_held_one_is_skipped(tmp_path):
    calls = []

    def measure(checkpoint):
        calls.append(checkpoint.exists())
        if not checkpoint.exists():
            checkpoint.touch()
            raise KeyboardInterrupt
        return Record({}, {"accuracy": 0.5})

    experiments = [runner.Experiment(tmp_path / f"{name}.json", measure) for name in ("held", "a")]
    with storage.locked(tmp_path / ".held.lock"):
        with pytest.raises(KeyboardInterrupt):
            runner.run(experiments)
        runner.run(experiments * 2)
    assert calls == [False, True]
    assert {path.name for path in tmp_path.iterdir()} <= {"a.json", ".held.lock"}
    assert Record.read(tmp_path / "a.json").commit == provenance.commit() != ""


def test_outcomes_keep_their_indices():
    record = Record({}, {}, records.outcomes([4, 1], [True, False]))
    assert (record.outcomes, record.by_example()) == (".0..1", {1: 0, 4: 1})


def test_records_without_outcomes_give_the_paired_t_interval():
    accuracies = [0.51, 0.62, 0.73], [0.5, 0.6, 0.7]
    runs, controls = ([Record({}, {"accuracy": x}) for x in side] for side in accuracies)
    assert records.gain(runs, controls).in_points() == "+2.0 (-0.5 to +4.5)"
    assert records.gain(runs[:1], controls[:1]).in_points() == "+1.0"


def test_every_committed_record_is_in_the_one_format_and_names_its_commit():
    paths = list(Path(__file__).parents[2].glob("scripts/*/records/*.json"))
    assert len(paths) > 100
    assert all(Record.read(path).commit for path in paths)
