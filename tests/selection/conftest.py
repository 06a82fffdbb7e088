import pytest

from fastrwr import ActionSelector
from fastrwr.tasks.shoe import ShoeTask


@pytest.fixture(scope="session")
def shoe():
    return ShoeTask()


@pytest.fixture(params=[False, True], ids=["default", "published"])
def as_published(request):
    return request.param


@pytest.fixture
def taught(shoe, backend):
    """Makes a selector from the shoe task's examples."""

    def make(**options):
        return ActionSelector.from_examples(
            shoe.examples, shoe.actions, names=shoe.names, backend=backend, **options
        )

    return make


@pytest.fixture(scope="session")
def practise():
    """Has a selector try one action in each context, and returns the columns that it chose."""

    def run(selector, contexts, rewards):
        chosen = []
        for x, outcomes in zip(contexts, rewards, strict=True):
            action = selector.select(x)
            chosen.append(selector.actions.index(action))
            selector.update(x, action, outcomes[chosen[-1]])
        return chosen

    return run
