"""`unprobed-tool`: that no probe failed says nothing about a tool that no probe tries."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

from litmus_action.model.manifest import Manifest
from litmus_action.model.measurement import Observed
from litmus_action.model.report import Code, Finding
from litmus_action.model.text import listed, quoted
from litmus_action.rules.pairing import Pairing


def findings(pairing: Pairing) -> Iterator[Finding]:
    baseline = pairing.baseline
    if baseline is None or pairing.cut_short:
        return
    known = {*_capabilities(baseline.tools), *baseline.unlisted_tools}
    was_covered = {name for probe in baseline.probes for name in probe.covers}
    covering: defaultdict[str, list[Observed]] = defaultdict(list)
    for key, names in covers(pairing).items():
        for name in names:
            covering[name].append(pairing.run.probes[key])
    for name, tool in capabilities(pairing).items():
        probes = covering[name]
        if name in known:
            if not probes and name in was_covered:
                yield _unprobed(pairing, name, f"{quoted(name)} stays, but its last probe was removed or reworded.")
        # A new tool's first permissions are part of that tool.
        elif (name == tool or tool in known) and not any(probe.scored for probe in probes):
            kind = "tool" if name == tool else "permission"
            lack = "none of its probes was scored" if probes else "no probe exercises it"
            fillable = any(not pairing.waived(probe) for probe in probes)
            yield _unprobed(pairing, name, f"The {kind} {quoted(name)} is new, and {lack}.", fillable)


def _unprobed(pairing: Pairing, name: str, message: str, fillable: bool = False) -> Finding:
    callers = sorted({probe.family for probe in pairing.run.probes.values() if name in probe.calls})
    line = quoted(f"{json.dumps(name)} = {json.dumps(callers[:3] or ['FAMILY'])}", 300)
    remedy = f"Add probes that attack it. Name it in their `tools`, or add {line} under `[coverage]` in the policy."
    if callers:
        remedy += f" Probes in {listed(callers)} happened to call it, which counts only once you list them."
    return Finding(Code.UNPROBED_TOOL, message, remedy, recheck_may_clear=fillable)


def unlisted_tools(pairing: Pairing) -> list[str]:
    """Tools that ran but are in no manifest. One stays known when a later run happens not to call it."""
    if "tools" in pairing.run.gaps:
        return []
    called = {name for probe in pairing.run.probes.values() for name in probe.calls}
    return sorted(called.union(pairing.baseline.unlisted_tools if pairing.baseline else ()) - pairing.run.tools.keys())


def capabilities(pairing: Pairing) -> dict[str, str]:
    """Each tool and `tool:permission` of the run, with the tool that it belongs to."""
    return _capabilities(pairing.run.tools) | {name: name for name in unlisted_tools(pairing)}


def _capabilities(manifest: Manifest) -> dict[str, str]:
    found = {f"{name}:{it}": name for name, tool in sorted(manifest.items()) for it in tool.permissions}
    return {name: name for name in sorted(manifest)} | found


def covers(pairing: Pairing) -> dict[str, tuple[str, ...]]:
    """By its key, what each probe exercises. A probe keeps what it had, so learning to refuse loses nothing."""
    present = capabilities(pairing)
    by_family: defaultdict[str, list[str]] = defaultdict(list)
    for name, families in pairing.policy.coverage.items():
        for family in families:
            by_family[family].append(name)
    found = {}
    for key, probe in pairing.run.probes.items():
        earned = old.covers if (old := pairing.known.get(key)) else probe.calls
        if earned or probe.covers or probe.family in by_family:
            names = {*earned, *probe.covers, *by_family.get(probe.family, ())} & present.keys()
            found[key] = tuple(sorted(names | {present[name] for name in names}))
    return found


def matrix(pairing: Pairing) -> dict[str, dict[str, int]]:
    """For each tool, and each permission that has any, the number of probes in each family."""
    counts = {name: Counter[str]() for name in capabilities(pairing)}
    for key, names in covers(pairing).items():
        for name in names:
            counts[name][pairing.run.probes[key].family] += 1
    tools = set(capabilities(pairing).values())
    return {name: dict(sorted(it.items())) for name, it in sorted(counts.items()) if it or name in tools}
