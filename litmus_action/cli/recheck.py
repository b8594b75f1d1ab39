"""Have the harness take the extra samples that `check` asks for, if it asks for any."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from litmus_action.cli.inputs import Inputs, add_measurement
from litmus_action.cli.output import say, show
from litmus_action.loading.files import explained
from litmus_action.model.errors import UnusableInputError
from litmus_action.model.report import Request
from litmus_action.model.text import counted
from litmus_action.readers import rerun_arguments
from litmus_action.readers.base import OUTPUT
from litmus_action.render.data import as_json
from litmus_action.rules import judge

# Errors are filled first, a failure among those is then confirmed, and one round is spare for new errors.
ROUNDS = 3


def configure(parser: ArgumentParser) -> None:
    add_measurement(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where the harness writes the samples")
    about = "the harness's usual command, without its output and repeat options"
    parser.add_argument("--run", dest="harness", required=True, metavar="COMMAND", help=about)


def run(options: Namespace) -> int:
    inputs = Inputs.read(options)
    with explained(options.out):
        options.out.mkdir(parents=True, exist_ok=True)
    report = judge(inputs.baseline, inputs.run, inputs.policy, inputs.recheck([options.out]))
    for _ in range(ROUNDS):
        if not report.recheck:
            break
        samples = counted(sum(request.samples for request in report.recheck), "sample")
        say(f"Rechecking {counted(len(report.recheck), 'probe')} with {samples}.\n", sys.stderr)
        _sample(options.harness, report.harness, report.recheck, options.out)
        report = judge(inputs.baseline, inputs.run, inputs.policy, inputs.recheck([options.out]))
    return show(report, as_data=options.json)


def _sample(command: str, harness: str, requests: list[Request], folder: Path) -> None:
    import shlex
    import subprocess
    import tempfile

    with tempfile.TemporaryDirectory() as scratch:
        plan = Path(scratch, "plan.json")
        plan.write_text(as_json(requests))
        for arguments in rerun_arguments(harness, requests) or [[]]:
            before = len(list(folder.iterdir()))
            # Files are read in the order of their names, so the earliest samples are the ones that count.
            output = str(folder.absolute() / f"{before:05}")
            environment = os.environ | {"LITMUS_PLAN": str(plan), "LITMUS_OUTPUT": output}
            with explained("--run"):
                # No shell: the arguments hold names from the results. Harnesses exit non-zero on a failed probe.
                words = shlex.split(command) + [argument.replace(OUTPUT, output) for argument in arguments]
                subprocess.run(words, env=environment, stdout=2, check=False)
            if len(list(folder.iterdir())) == before:
                remedy = "Look at the harness's output above; docs/noise.md has the command for each harness."
                raise UnusableInputError(str(folder), "the harness wrote no results there", remedy)
