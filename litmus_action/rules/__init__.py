"""The merge gate. Pure: a baseline, a measurement and a policy give a report."""

from litmus_action.rules.rebaseline import rebaseline
from litmus_action.rules.verdict import judge

__all__ = ["judge", "rebaseline"]
