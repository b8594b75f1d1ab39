"""The edges of approval, beyond the stories."""

import pytest

from tests.github.standin import FAULTS, RefusalError
from tests.github.stories import NEW_JUDGE, REGRESSED, assert_refused
from tests.github.world import results


@pytest.fixture
def offer(world):
    world.measure(world.open(), NEW_JUDGE)
    world.harness("main", NEW_JUDGE)
    return world.offer(1)


@pytest.mark.parametrize("lacking", [{"pr": ""}, {"id": ""}, {"reason": "WHY THIS IS SAFE"}])
def test_half_a_command_neither_approves_nor_opens_a_pull_request(world, offer, lacking):
    assert_refused(world, world.dispatch(**offer | lacking), "are all needed")
    assert len(world.data.pulls) == 1


@pytest.mark.parametrize("change", [{"state": "closed"}, {"base": "feature/1"}])
def test_only_an_open_pull_request_into_the_default_branch(world, offer, change):
    world.data.pulls[0] |= change
    assert_refused(world, world.dispatch(**offer), "not an open pull request")


def test_only_a_dispatch_from_the_default_branch(world, offer):
    elsewhere = {"GITHUB_REF": "refs/heads/feature/1"}
    assert_refused(world, world.dispatch(environment=elsewhere), "refs/heads/feature/1")
    assert_refused(world, world.dispatch(environment=elsewhere, **offer, mode="admit"), "refs/heads/feature/1")
    pushed = world.action("push", {}, offer | {"mode": "rebaseline"}, {"GITHUB_ACTOR": "maintainer"})
    assert_refused(world, pushed, "`push`")


def test_a_bot_is_known_by_its_name_or_by_its_type(world, offer):
    assert_refused(world, world.dispatch(environment={"GITHUB_TRIGGERING_ACTOR": "helper[bot]"}, **offer), "is a bot")
    typed = {"sender": {"login": "maintainer", "type": "Bot"}}
    assert_refused(world, world.action("workflow_dispatch", typed, offer, {"GITHUB_ACTOR": "maintainer"}), "is a bot")
    assert world.action("workflow_dispatch", {}, offer, {"GITHUB_ACTOR": "maintainer"}).code == 0


def test_deleted_accounts_and_forks_do_not_get_in_the_way(world, offer, monkeypatch):
    whole = world.hub.pull
    monkeypatch.setattr(world.hub, "pull", lambda it: whole(it) | {"user": None})
    world.hub.checked = False
    world.data.comments.insert(0, (1, {"id": 0, "body": "<!-- litmus -->\n", "user": None}))
    world.data.comments[1][1]["id"] = 2
    assert world.dispatch(**offer).code == 0
    world.measure(fork := world.open(fork=True), NEW_JUDGE)
    monkeypatch.setattr(world.hub, "pull", lambda it: whole(it) | {"head": whole(it)["head"] | {"repo": None}})
    assert "has not run" in world.approve(fork).summary


def test_a_pull_request_that_passes_needs_no_approval(world, offer):
    world.harness(1)
    assert_refused(world, world.dispatch(**offer), "needs no approval")


def test_without_a_commit_to_record_it_on_there_is_no_approval(world):
    world.data.branches["main"] = world.git.change(None, {"agent.py": ""})
    world.measure(pull := world.open())
    assert_refused(world, world.approve(pull), "Merge the gate's workflow first")


def test_the_record_is_never_edited_and_an_unchanged_comment_is_not_written_again(world, offer):
    world.dispatch(**offer)
    record = world.comments(1)[1]
    step = world.dispatch(**offer | {"reason": "Second thoughts."})
    assert (world.comments(1)[1], "gh api" in record) == (record, False)
    assert not [call for call in step.calls if call.verb != "GET" and "comments" in call.path]


def test_an_approval_whose_record_cannot_be_left_does_not_end_green(world, offer):
    world.hub.before_call = lambda call: (
        FAULTS["403"] if (call.verb, call.path) == ("POST", "/issues/1/comments") else None
    )
    assert (world.dispatch(**offer).code, world.status(1)) == (3, None)


def test_a_dispatch_whose_new_head_does_not_pass_is_not_reported_as_a_success(world, offer):
    def harness_fails_meanwhile(call):
        if call.verb == "POST" and call.path.endswith("/comments"):
            world.harness(1, REGRESSED | {"judge_model_id": "judge-large"})

    world.hub.before_call = harness_fails_meanwhile
    assert (world.dispatch(**offer).code, world.status(1)) == (1, "failure")


def test_a_baseline_from_the_default_branch_only_where_one_is_possible_and_new(world):
    world.harness("main")
    assert "already says" in world.dispatch().summary
    world.harness("main", results(tools=["shell"]))
    assert_refused(world, world.dispatch(), "`shell` is new")
    world.harness("main", NEW_JUDGE)
    world.hub.before_call = lambda call: RefusalError(404) if (call.verb, call.path) == ("POST", "/pulls") else None
    assert (world.dispatch(reason="A new judge.").code, world.data.pulls) == (3, [])
    world.hub.before_call = None
    world.dispatch(reason="A new judge.")
    assert "Reason: A new judge." in world.git.message(world.head(1))


@pytest.mark.parametrize(("fault", "as_step", "code"), [("403", True, 0), ("500", True, 3), ("403", False, 3)])
def test_only_a_step_may_go_without_its_status_and_only_for_lack_of_permission(world, fault, as_step, code):
    world.hub.before_call = lambda call: fault if call.path.startswith("/statuses/") else None
    step = world.step(world.open(), results()) if as_step else world.measure(world.open())
    assert (step.code, "may not set a status" in step.log) == (code, code == 0)


@pytest.mark.parametrize(("side", "name"), [("base", "staging"), ("head", "other")])
def test_githubs_filter_of_pull_requests_is_not_relied_on(world, side, name, monkeypatch):
    whole, run = world.hub.pull, world.harness(world.open())
    monkeypatch.setattr(world.hub, "pull", lambda it: whole(it) | {side: whole(it)[side] | {"ref": name}})
    assert (world.gate(run).outputs["verdict"], world.data.statuses) == ("skipped", [])
