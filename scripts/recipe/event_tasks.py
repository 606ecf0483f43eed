"""Events in long recordings, and two sounds in a clip: the default beside a sliding window.

A task whose name ends in `_search` has other test clips and other noise, and served the choices.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import peer_tasks
import scipy
import soundscapes
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from soundscapes import RATE

from keras_craug.data import Dataset, sources
from keras_craug.data.copies import Copies
from keras_craug.data.examples import Example, Source
from keras_craug.experiments.records import Record
from keras_craug.options import Options
from keras_craug.serving import events
from keras_craug.tasks import SeveralLabels
from keras_craug.training import fitting, recipe
from keras_craug.training.features import Features, Inputs

NOISES = {"": ("exercise_bike", "running_tap", "leopard"), "search": ("doing_the_dishes", "m109")}
TASKS = {
    f"{sounds}_{kind}{search}": {corpus, "noise"}
    for sounds, corpus in (("words", "speech"), ("esc10", "esc10"))
    for kind in ("events", "weak", "pairs")
    for search in ("", "_search")
}
_WORDS, _PEERS_SHIFTS = 400, np.arange(-4, 4.5, 0.5).tolist()

Scorer = Callable[[list[np.ndarray]], list[np.ndarray]]
"""Gives `(windows, classes)` probabilities for each of some recordings."""


def measure(name: str, places: Mapping[str, str], options: dict[str, Any], _: Path) -> Record:
    sounds, kind, search = [*name.split("_"), ""][:3]
    random, is_peer = np.random.default_rng(options["seed"]), "peer" in options
    asked = Options(sample_rate=RATE, **{k: x for k, x in options.items() if k != "peer"})
    train, test = _corpus(sounds, places, bool(search), random)
    noises = soundscapes.backgrounds(places["noise"], NOISES[search])
    if kind == "pairs":
        return _pairs(train, test, asked, is_peer, random)
    if kind == "weak":  # The test's noise follows later in the same recordings.
        halves = [np.array_split(noise, 2) for noise in noises]
        train, noises = (
            _in_long_files(train, [x[0] for x in halves], random),
            [x[1] for x in halves],
        )
    source = Source("audio", train)
    dataset = recipe.decode_for(asked, source, None)
    if kind == "weak":  # The files share stretches of noise, for which they would count as copies.
        dataset = replace(dataset, copies=Copies(np.arange(len(train)), []))
    dataset = dataset.without_test(asked.seed)
    scorer, shifts, stages = (_sliding_window if is_peer else _ours)(asked, dataset)

    clips, at_once = soundscapes.clips(test), 10 if sounds == "words" else 4
    clips = [clips[n] for n in np.resize(random.permutation(len(clips)), 12 * at_once * 2)]
    shares = (clips[n : n + at_once] for n in range(0, len(clips), at_once))
    scenes, truths = zip(
        *(soundscapes.laid_into(noises, 40, x, random) for x in shares), strict=True
    )
    recordings = [*scenes, *((0.01 * x / x.std()).astype("float32") for x in noises)]
    starts = [np.array([x.start for x in dataset.format.windows(x)]) for x in recordings]
    probabilities, hours = scorer(recordings), sum(map(len, noises)) / RATE / 3600

    def scores(shift: float) -> dict[str, float]:
        shifted = (scipy.special.expit(scipy.special.logit(x) - shift) for x in probabilities)
        found = [
            events.joined("", dataset.format, *x, dataset.classes)
            for x in zip(starts, shifted, strict=True)
        ]
        hits = sum(map(soundscapes.hits, found[: len(scenes)], truths, strict=True))
        said = sum(map(len, found[: len(scenes)]))
        false = [len(x) for x in found[len(scenes) :]]
        return {
            "f1": 2 * hits / (said + len(clips)),
            "recall": hits / len(clips),
            "false_an_hour": sum(false) / hours,
            "shift": shift,
            **{f"false_in_{x}": sum(false[3 * n :][:3]) for n, x in enumerate(NOISES[search])},
        }

    return Record({"outcome": stages}, max(map(scores, shifts), key=lambda x: x["f1"]))


def _corpus(
    sounds: str, places: Mapping[str, str], is_search: bool, random: np.random.Generator
) -> tuple[list[Example], list[Example]]:
    if sounds == "words":
        (source,) = peer_tasks.drawn(places["speech"], random, _WORDS)
        everything = sources.read(places["speech"]).examples
        test = [x for x in everything if x.split == ("val" if is_search else "test")]
        test = [test[n] for n in random.permutation(len(test))[:240]]
    else:
        source = peer_tasks.esc10(places["esc10"], random)[3 if is_search else 4]
        source = replace(
            source, examples=[x for x in source.examples if not (is_search and "/5-" in x.name)]
        )
        test = [x for x in source.examples if x.split == "test"]
    return [x for x in source.examples if x.split == "train"], test


def _in_long_files(
    examples: list[Example], noises: list[np.ndarray], random: np.random.Generator
) -> list[Example]:
    """Hides each clip in 30 s of noise."""
    return [
        Example(f"{n:04}", soundscapes.laid_into(noises, 30, [x], random)[0], x.label, x.group)
        for n, x in enumerate(soundscapes.clips(examples))
    ]


def _ours(options: Options, dataset: Dataset) -> tuple[Scorer, Sequence[float], list[str]]:
    fitted = fitting.fit(recipe.plan(options, dataset), dataset, for_deployment=True)

    def scorer(recordings: list[np.ndarray]) -> list[np.ndarray]:
        features = fitted.features(Inputs.of_arrays(recordings), exact=True)
        return [scipy.special.expit(np.asarray(fitted.predictor.detector(x))) for x in features]

    return scorer, [0], [*map(str, fitted.stages)]


def _sliding_window(options: Options, dataset: Dataset) -> tuple[Scorer, Sequence[float], list]:
    """Each window takes its file's label, and silence and noise make one more class."""
    random, (samples,) = np.random.default_rng(0), dataset.format.shape
    noise = [random.normal(0, 10 ** random.uniform(-4, -1), samples) for _ in range(60)]
    poles = itertools.cycle((0, 0.9, 0.99))
    empty = [scipy.signal.lfilter([1], [1, -next(poles)], x).astype("float32") for x in noise]
    indices, encode = dataset.indices("train", "val"), _encoder(options, dataset)
    files = encode([*map(dataset.store.read, indices), *empty, 0 * empty[0]])
    labels = [*dataset.labels[indices], *[len(dataset.classes)] * (len(empty) + 1)]
    rows, labels = np.concatenate(files), np.repeat(labels, [*map(len, files)])
    some = random.permutation(len(rows))[:4000]
    scaled = _scaler(rows)
    search = GridSearchCV(LogisticRegression(max_iter=60), {"alpha": [1, 0.1, 0.01]}, cv=3)
    model = search.fit(scaled(rows[some]), labels[some])

    def scorer(recordings: list[np.ndarray]) -> list[np.ndarray]:
        return [model.predict_proba(scaled(x))[:, :-1] for x in encode(recordings)]

    return scorer, _PEERS_SHIFTS, []


def _pairs(
    train: list[Example],
    test: list[Example],
    options: Options,
    is_peer: bool,
    random: np.random.Generator,
) -> Record:
    examples = [
        Example(f"{split}{n:04}", waveform, SeveralLabels.written(label), split=split)
        for split, own, count in (("train", train, 640), ("test", test, 320))
        for n, (waveform, label) in enumerate(
            soundscapes.mixed_in_pairs(soundscapes.clips(own), count, random)
        )
    ]
    dataset = recipe.load_for(options, Source("audio", examples, task=SeveralLabels))
    learnt, tested, stages = dataset.indices("train", "val"), dataset.indices("test"), []
    if is_peer:
        encode = _encoder(options, dataset)
        rows = np.stack(
            [x.mean(0) for x in encode([*map(dataset.store.read, range(len(examples)))])]
        )
        rows, grid = _scaler(rows[learnt])(rows), {"estimator__alpha": [1, 0.1, 0.01]}
        model = OneVsRestClassifier(LogisticRegression(max_iter=100))
        model = GridSearchCV(model, grid, scoring="average_precision", cv=3)
        logits = model.fit(rows[learnt], dataset.labels[learnt]).decision_function(rows[tested])
    else:
        fitted = fitting.fit(recipe.plan(options, dataset), dataset)
        logits, stages = fitted.logits(dataset, "test"), [*map(str, fitted.stages)]
    precision = average_precision_score(dataset.labels[tested], logits)
    return Record({"outcome": stages}, {"mean_average_precision": float(precision)})


def _encoder(options: Options, dataset: Dataset) -> Scorer:
    """Gives every layer's mean, deviation and maximum, which are those of transformers."""
    plan = recipe.plan(options, dataset)
    features = Features(plan.tuning, plan.encoder)
    return lambda x: [y.astype("float32") for y in features.by_window(Inputs.of_arrays(x))]


def _scaler(rows: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Centres each part and brings it to unit length, as peer.py does."""
    centre = rows.mean(0)

    def scaled(features: np.ndarray) -> np.ndarray:
        units = (features - centre) / np.linalg.norm(features - centre, axis=-1, keepdims=True)
        return units.reshape(len(units), -1) / len(centre) ** 0.5

    return scaled
