"""The `craug` command: argument parsing and printing only. Keras is imported once it is needed."""

from keras_craug.cli.commands import app


def main() -> None:
    app(prog_name="craug")
