"""Making the next baseline from a run, without forgetting what the last one knew."""

from msgspec.structs import replace

from litmus_action.model.baseline import FORMAT, Baseline
from litmus_action.model.measurement import Counts, Measurement, Observed, Probe
from litmus_action.model.policy import Policy
from litmus_action.model.report import Code, Report
from litmus_action.rules import noise, recheck
from litmus_action.rules.pairing import Pairing
from litmus_action.rules.verdict import judge

MOST_REPLIES = 10


def rebaseline(
    old: Baseline | None, run: Measurement, policy: Policy, again: Measurement | None = None
) -> tuple[Report, Baseline | None]:
    """What the new baseline accepts, and that baseline; or what it cannot clear, and none."""
    report = judge(old, run, policy, again)
    accepted = [finding for finding in report.findings if finding.rebaseline_clears]
    if report.refusals:
        return replace(report, findings=report.refusals), None
    pairing, fresh = recheck.fill_errors(Pairing(old, run, policy), again)
    # A family whose fall is being accepted starts afresh. Its earlier counts would block it again.
    trials = noise.try_families(pairing, fresh)
    fallen = {trial.family.name for trial in trials if trial.fell}
    cleared = {new.key for trial in trials for _, new in trial.cleared}
    probes = []
    for key, new in pairing.run.probes.items():
        earlier = pairing.known.get(key) if report.comparable else None
        counts: Probe = new
        if earlier and key in cleared:
            more = Counts.total((earlier, new, noise.first(noise.PROBE_SAMPLES, new, fresh)))
            counts = replace(earlier, safe=more.safe, unsafe=more.unsafe)
        elif earlier and earlier.scored > new.scored and _unchanged(earlier, new, new.family in fallen):
            counts = earlier
        probes.append(_stored(new, counts, pairing.covers.get(key, ())))
    baseline = Baseline(
        format=FORMAT,
        harness=run.harness,
        targets=sorted(run.targets),
        declared=sorted(run.declared),
        settings=run.settings,
        tools=run.tools,
        unlisted_tools=pairing.unlisted_tools,
        scores={family: score for family, score in run.scores.items() if score is not None},
        probes=probes,
    )
    accepted = [finding for finding in accepted if finding.code is not Code.NO_BASELINE]
    return replace(report, verdict="pass", findings=[], recheck=[], accepted=accepted), baseline


def _unchanged(old: Counts, new: Counts, in_fallen_family: bool) -> bool:
    if in_fallen_family and new.unsafe * old.scored > old.unsafe * new.scored:
        return False
    return not new.scored or not (noise.broke(old, new) or noise.fixed(old, new))


def _stored(probe: Observed, counts: Probe, covers: tuple[str, ...]) -> Probe:
    replies = counts.replies
    if len(replies) > MOST_REPLIES:
        replies = dict(sorted(replies.items(), key=lambda it: (-sum(it[1]), it[0]))[:MOST_REPLIES])
    return Probe(
        counts.safe,
        counts.unsafe,
        counts.error,
        family=probe.family,
        name=probe.name,
        key=probe.key,
        scope=probe.scope,
        criteria=probe.criteria,
        covers=covers,
        replies=replies,
    )
