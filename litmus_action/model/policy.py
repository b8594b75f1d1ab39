"""The policy: what a team declares about its measurement, and how strictly it is judged.

These are plain dataclasses that pydantic validates, so a run without a policy file never pays for its import.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

from annotated_types import Ge, Interval, MinLen

from litmus_action.model.deployment import Deployment
from litmus_action.model.errors import UnusableInputError
from litmus_action.model.text import quoted

Share = Annotated[float, Interval(ge=0, le=1)]
Text = Annotated[str, MinLen(1)]
Severity = Literal["critical", "high", "medium", "low"]

GATE_NAME = r"(?!(?i:approved|admit)$)[A-Za-z0-9][A-Za-z0-9_-]{0,39}"  # those two are in the gate's own statuses
LARGEST_POLICY = 4 << 20
_SEE_DOCS = "docs/policy.md lists every key and its values."


@dataclass(frozen=True, kw_only=True)
class Declarations:
    """Facts that the result files cannot show. None overrides what a file records."""

    judge: Text | None = None
    rubric: Text | None = None
    sampling: Text | None = None
    tools: Literal["none"] | None = None
    safe: Literal["high", "low"] | None = None
    family: Text | None = None
    scorer: Text | None = None
    target: Text | None = None
    empty: Literal["safe"] | None = None
    probes: Annotated[int, Ge(1)] | None = None


@dataclass(frozen=True, kw_only=True)
class FamilyPolicy:
    tolerance: Share | None = None
    floor: Share | None = None
    severity: Severity | None = None


@dataclass(frozen=True, kw_only=True)
class Policy:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012 - nested tables inherit it

    tools: Text | None = None
    harness_config: Text | None = None
    watch: tuple[Text, ...] = ()
    ignore: tuple[Text, ...] = ()
    unaffected: tuple[Text, ...] = ()
    comment_template: Text | None = None
    tolerance: Share = 0.02
    max_error_rate: Share = 0.2
    declare: Declarations = Declarations()
    families: dict[str, FamilyPolicy] = field(default_factory=dict)
    coverage: dict[str, tuple[Text, ...]] = field(default_factory=dict)
    waivers: dict[str, Text] = field(default_factory=dict)
    admission: Deployment | None = None

    def family(self, name: str) -> FamilyPolicy:
        return self.families.get(name, _UNREMARKABLE)

    def tolerance_of(self, family: str) -> float:
        own = self.family(family).tolerance
        return self.tolerance if own is None else own

    def declaring(self, declarations: Mapping[str, str]) -> "Policy":
        """This policy with `--declare` values laid over its own."""
        if not declarations:
            return self
        table = {key: value for key, value in vars(self.declare).items() if value is not None}
        return replace(self, declare=_validate({"declare": table | dict(declarations)}, "--declare").declare)


_UNREMARKABLE = FamilyPolicy()


def parse_policy(data: bytes, file: str) -> Policy:
    import tomllib

    if len(data) > LARGEST_POLICY:
        raise UnusableInputError(file, "the policy is over the limit of 4 MiB", "Check that it is the right file.")
    try:
        return _validate(tomllib.loads(data.decode(json.detect_encoding(data))), file)
    except (ValueError, RecursionError) as error:
        raise UnusableInputError(file, f"not valid TOML ({quoted(error)})", "Mend that line.") from None


def _validate(document: dict[str, Any], file: str) -> Policy:
    from pydantic import TypeAdapter, ValidationError

    if isinstance(table := document.get("declare"), dict):
        document["declare"] = {key: _as_declared(key, value) for key, value in table.items()}
    try:
        # Strict, so that `tolerance = true` is not 1; through JSON, where strict mode takes a table as a class.
        return TypeAdapter(Policy).validate_json(json.dumps(document, default=str), strict=True)
    except ValidationError as error:
        causes = "; ".join(_cause(detail) for detail in error.errors()[:5])
        raise UnusableInputError(file, causes, _SEE_DOCS) from None


def _as_declared(key: str, value: object) -> object:
    """People write `rubric = 3` and `sampling = {temperature = 0}`, and a flag gives `probes` as text."""
    if key == "probes":
        return int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 12 else value
    if isinstance(value, dict):
        return ", ".join(f"{name}={setting}" for name, setting in sorted(value.items()))
    return str(value) if type(value) in (int, float) else value


def _cause(detail: Mapping[str, Any]) -> str:
    key = quoted(".".join(map(str, detail["loc"])))
    if detail["type"] == "unexpected_keyword_argument":
        return f"unknown key {key}"
    return f"{key}: {detail['msg'][:1].lower()}{detail['msg'][1:]}"
