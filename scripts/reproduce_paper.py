"""Runs cells of the CR-Aug paper's tables, with their controls, and reports on the records.

    reproduce_paper.py run I V/resnet18 --scale small --seeds 0 1 2 --data cifar=cifar10
    reproduce_paper.py run "I/resnet18/+flip" --scale full --data cifar=cifar10
    reproduce_paper.py fast --data cifar10
    reproduce_paper.py report
    reproduce_paper.py --smoke

A selector is TABLE[/COLUMN[/ROW[/CONTROL]]], with the names of paper/cells.toml or `*`. Finished
runs are skipped and broken ones resume. Copies of one command on a machine share the work.
"""

import argparse
import datetime
import logging
import re

from paper import cells

# Before Keras, so that oneDNN is on, as it is in the commands.
import keras_craug  # noqa: F401


def run(arguments: argparse.Namespace) -> None:
    from paper import running

    from keras_craug.experiments import runner

    data = dict(arguments.data)
    index, count = arguments.shard
    runs = cells.runs(arguments.selectors, arguments.scale, arguments.seeds)[index - 1 :: count]
    pending = [x for x in runs if not x.record.exists()]
    if missing := {x.config.corpus for x in pending} - data.keys():
        raise ValueError(f"Say where the data is, with --data {min(missing)}=DATA.")
    print(f"{len(pending)} of {len(runs)} runs remain, by {cells.SCALES[arguments.scale].about}.")
    seconds = sum(running.estimated_seconds(x, data[x.config.corpus]) for x in pending)
    print(
        f"In one process they take about {datetime.timedelta(seconds=round(seconds))}.", flush=True
    )
    if not arguments.estimate:
        runner.run(running.experiment(x, data[x.config.corpus]) for x in pending)


def fast(arguments: argparse.Namespace) -> None:
    from paper import fast

    from keras_craug.experiments import runner

    given = {name: getattr(arguments, name) for name in ("seed", "epochs", "views")}
    recipe = fast.Recipe(**{name: x for name, x in given.items() if x is not None})
    runner.run([fast.experiment(recipe, arguments.data)])


def report(arguments: argparse.Namespace) -> None:
    from paper import report

    report.write()


def smoke(selector: str) -> None:
    from paper import running

    running.smoke(
        sorted(set(cells.select(selector)), key=lambda x: (x.corpus, x.backbone, x.size, str(x)))
    )


def shard(text: str) -> tuple[int, int]:
    index, count = map(int, text.split("/"))
    if not 1 <= index <= count:
        raise ValueError(text)
    return index, count


def corpus(text: str) -> tuple[str, str]:
    if not (match := re.fullmatch("(cifar|speech|speakers)=(.+)", text)):
        raise ValueError(text)
    return match[1], match[2]


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    top.add_argument("--smoke", nargs="?", const="*", help="a step with each setting, on noise")
    commands = top.add_subparsers()
    made = {f: commands.add_parser(f.__name__) for f in (run, fast, report)}
    for function, command in made.items():
        command.set_defaults(command=function)

    add = made[run].add_argument
    add("selectors", nargs="+")
    add("--scale", choices=cells.SCALES, required=True)
    add("--seeds", type=int, nargs="+", default=[0])
    add("--data", type=corpus, nargs="+", action="extend", default=[], metavar="CORPUS=DATA")
    add("--shard", type=shard, default=(1, 1), help="2/3 is the second of three machines")
    add("--estimate", action="store_true", help="stop after estimating the time")
    made[fast].add_argument("--data", default="cifar10")
    for name in ("--seed", "--epochs", "--views"):
        made[fast].add_argument(name, type=int)
    return top


if __name__ == "__main__":
    arguments = parser().parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("keras_craug").setLevel(logging.INFO)
    try:
        if arguments.smoke:
            smoke(arguments.smoke)
        elif "command" in arguments:
            arguments.command(arguments)
        else:
            parser().print_help()
    except ValueError as error:
        parser().error(str(error))
