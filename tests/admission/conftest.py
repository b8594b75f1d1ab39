import pytest

from tests.admission.support import Cutting, Recording, Tokenizing, deploy


def _deployed(kind):
    with kind() as server:
        deploy(server.endpoint)
        yield server


@pytest.fixture
def server():
    yield from _deployed(Recording)


@pytest.fixture
def cutting():
    yield from _deployed(Cutting)


@pytest.fixture(params=[Recording, Tokenizing], ids=["usage", "tokenizer"])
def either(request):
    yield from _deployed(request.param)
