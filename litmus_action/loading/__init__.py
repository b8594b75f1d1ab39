"""From the files that a user points at to one measurement."""

from collections.abc import Callable, Iterable

from litmus_action.loading.files import Files, LocalFiles
from litmus_action.loading.merging import merge, require_agreement
from litmus_action.loading.sources import Upload, read_all
from litmus_action.loading.supplements import Supplements
from litmus_action.model.errors import UnusableInputError
from litmus_action.model.measurement import Measurement
from litmus_action.model.policy import Policy
from litmus_action.model.transcript import Transcript
from litmus_action.readers.base import Context

__all__ = ["Files", "LocalFiles", "Upload", "load", "load_recheck"]


def load(
    uploads: Iterable[Upload], policy: Policy, files: Files, listener: Callable[[Transcript], None] | None = None
) -> Measurement:
    """Read, merge and complete result files. `files` is the measured revision, where the policy's paths lead."""
    supplements = Supplements.read(policy, files)
    context = Context(declared=policy.declare, harness_config=supplements.harness_config, listener=listener)
    passed_over: list[str] = []
    run = merge(read_all(uploads, context, policy, passed_over), passed_over)
    supplements.complete(run)
    return run


def load_recheck(
    uploads: Iterable[Upload],
    run: Measurement,
    policy: Policy,
    files: Files,
    listener: Callable[[Transcript], None] | None = None,
) -> Measurement:
    """More samples of `run`, which must be new and made under its configuration."""
    again = load(uploads, policy, files, listener)
    if again.origins & run.origins:
        remedy = "Give only what the recheck wrote, and keep it out of the results' folder."
        raise UnusableInputError("the recheck", "it repeats a file of the run itself", remedy)
    if again.probes:
        require_agreement(run, again, "the run", "the recheck")
    return again
