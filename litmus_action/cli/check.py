"""Judge result files against the baseline."""

from argparse import ArgumentParser, Namespace

from litmus_action.cli.inputs import Inputs, add_measurement, add_recheck
from litmus_action.cli.output import show
from litmus_action.rules import judge


def configure(parser: ArgumentParser) -> None:
    add_measurement(parser)
    add_recheck(parser)


def run(options: Namespace) -> int:
    inputs = Inputs.read(options)
    report = judge(inputs.baseline, inputs.run, inputs.policy, inputs.recheck(options.recheck))
    return show(report, as_data=options.json)
