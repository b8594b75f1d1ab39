"""A module for each result format. Each defines `READER`, and is found without being listed anywhere."""

import importlib
import pkgutil
from collections.abc import Sequence
from functools import cache

from litmus_action.model.report import Request
from litmus_action.readers.base import Reader


@cache
def readers() -> list[Reader]:
    names = [module.name for module in pkgutil.iter_modules(__path__) if module.name != "base"]
    found: list[Reader] = [importlib.import_module(f"{__name__}.{name}").READER for name in names]
    return sorted(found, key=lambda reader: reader.generic)


def rerun_arguments(harness: str, requests: Sequence[Request]) -> list[list[str]]:
    """How to have this harness take the requested samples. Empty if only its owner knows."""
    rerun = next((reader.rerun for reader in readers() if reader.name == harness), None)
    return rerun(requests) if rerun and requests else []
