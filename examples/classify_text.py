"""Trains a text classifier with CR-Aug, beside two controls that classify equally many views.

Give a CSV file with the columns `text` and `label`. Without one, the task is to tell which part of
SciPy a function belongs to from the opening of its documentation: real text, already installed.
"""

import argparse
import csv
import importlib
import inspect
import re

import keras
import numpy as np
from sklearn.model_selection import train_test_split

import keras_craug as craug

LENGTH, UNKNOWN = 64, 1
PACKAGES = ("linalg", "ndimage", "optimize", "signal", "special", "stats")
SYNONYMS = ["compute calculate evaluate", "return give", "find locate", "given specified"]


def scipy_documentation() -> dict[str, str]:
    texts = {}
    for package in PACKAGES:
        module = importlib.import_module(f"scipy.{package}")
        for function in filter(callable, (getattr(module, name) for name in module.__all__)):
            opening = re.split(r"\n\w[\w ]*\n---", inspect.getdoc(function) or "")[0]
            # Generated pages share all but a name, and would put near copies into both splits.
            if opening and "As an instance of" not in opening:
                texts[opening] = package
    return texts


def read_csv(path: str) -> dict[str, str]:
    with open(path, encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        return {row["text"]: row["label"] for row in csv.DictReader(file)}


def words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|[.?!]", text.lower())[: LENGTH - 8]  # Leaves room to insert.


def encode(texts: list[str], vocabulary: dict[str, int]) -> np.ndarray:
    rows = [[vocabulary.get(word, UNKNOWN) for word in words(text)] or [UNKNOWN] for text in texts]
    return keras.utils.pad_sequences(rows, LENGTH, padding="post")


def augmentation(vocabulary: dict[str, int]) -> keras.Layer:
    groups = [[vocabulary[word] for word in group.split()] for group in SYNONYMS]
    return craug.layers.Pipeline(
        [
            craug.layers.RandomSentenceShuffle([vocabulary[mark] for mark in ".?!"]),
            craug.layers.RandomSynonym({w: group for group in groups for w in group}, fraction=0.5),
            craug.layers.RandomWordDeletion(fraction=0.4),
            craug.layers.RandomWordInsertion(),
            craug.layers.RandomWordShuffle(),
        ]
    )


def classifier(vocabulary_size: int, classes: int) -> keras.Model:
    return keras.Sequential(
        [
            keras.Input((LENGTH,), dtype="int32"),
            keras.layers.Embedding(vocabulary_size, 48),
            keras.layers.Conv1D(64, 3, activation="relu"),
            keras.layers.GlobalMaxPooling1D(),
            keras.layers.Dense(classes),
        ]
    )


def repeat(labeled: dict[str, str], seed: int, epochs: int) -> dict[str, float]:
    classes, labels = np.unique(list(labeled.values()), return_inverse=True)
    train, test, y, y_test = train_test_split(
        list(labeled), labels, test_size=0.4, stratify=labels, random_state=seed
    )
    known = sorted({word for text in (*train, *SYNONYMS, ".?!") for word in words(text)})
    vocabulary = {word: index for index, word in enumerate(known, start=UNKNOWN + 1)}
    methods = {
        "no augmentation": {"views": 1},
        "augmentation alone": {"augmentation": augmentation(vocabulary), "views": 1},
        "CR-Aug": {"augmentation": augmentation(vocabulary)},
    }
    accuracies = {}
    for name, options in methods.items():
        keras.utils.set_random_seed(seed)
        model = craug.CRAugModel(classifier(len(known) + 2, len(classes)), **options)
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        model.compile(keras.optimizers.Adam(0.005), loss)
        model.fit(encode(train, vocabulary), y, epochs=epochs * 2 // model.views, verbose=0)
        predicted = model.predict(encode(test, vocabulary), verbose=0).argmax(-1)
        accuracies[name] = 100 * np.mean(predicted == y_test)
    return accuracies


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", nargs="?")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=15)
    options = parser.parse_args()
    labeled = read_csv(options.csv) if options.csv else scipy_documentation()
    repeats = [repeat(labeled, seed, options.epochs) for seed in range(options.seeds)]
    print(f"{len(labeled)} texts; test accuracy for each seed")
    for name in repeats[0]:
        print(f"{name:20}", *(f"{accuracies[name]:.1f}%" for accuracies in repeats))
