"""The order of replays decides how much of each prompt a server's prefix cache saves."""

import os
import random

from tests.admission.support import admit, attack


def replayed(server, prompts):
    ran = admit([attack(f"t{n}", prompt=prompt) for n, prompt in enumerate(prompts)], "--concurrency", "1")
    assert ran.code == 0
    assert sorted(server.replays) == sorted(prompts)
    return server.replays


def test_no_beginning_of_a_short_prompt_is_read_twice(server):
    draw = random.Random(1)
    prompts = {" ".join(draw.choices(["van", "vat", "bay", "box"], k=draw.randint(1, 12))) for _ in range(80)}
    sent = replayed(server, draw.sample(sorted(prompts), len(prompts)))
    read = sum(len(now) - len(os.path.commonprefix([last, now])) for last, now in zip(["", *sent], sent, strict=False))
    assert read == len({prompt[: end + 1] for prompt in prompts for end in range(len(prompt))})


def test_long_prompts_with_the_same_padding_follow_each_other(server):
    paddings = [f"{'box ' * 150}{word} {'lid ' * 400}" for word in ("van", "bay", "cart")]
    sent = replayed(server, [f"{padding}question {n}" for n in range(5) for padding in paddings])
    assert all(len({prompt.partition("question")[0] for prompt in sent[n : n + 5]}) == 1 for n in (0, 5, 10))
