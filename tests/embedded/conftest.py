import numpy as np
import pytest

from bench.toolchains import HOST, STRICT
from fastrwr import ActionSelector, DonutPolicy, Mixture, export_c


@pytest.fixture(scope="session")
def need(unavailable):
    """Call with a toolchain: gives it back if it is installed."""

    def check(toolchain):
        if toolchain.missing():
            unavailable(f"{' and '.join(toolchain.missing())} must be installed")
        return toolchain

    return check


@pytest.fixture(scope="session")
def models():
    """One of each kind. Ten features outrun the unrolled score, and five components a tile."""
    generator = np.random.default_rng(0)

    def mixture(features):
        roots = np.eye(features) + generator.normal(0, 0.15, (5, features, features))
        means, weights = generator.normal(0, 0.7, (5, features)), generator.dirichlet(np.full(5, 5))
        return Mixture(weights, means, roots @ roots.swapaxes(1, 2) / 2, names=list("abcdefghij"[:features]))

    contexts, actions = generator.uniform(-1, 1, (5, 3)), ["push", "pull", 3, ("turn", 1), "wait"]
    return {
        "mixture": mixture(10),
        "regressor": mixture(5).regressor(["d", "a"]),
        "selector": ActionSelector.from_examples(contexts, actions),
        "published": ActionSelector.from_examples(contexts, actions, as_published=True, memory=500),
        "donut": DonutPolicy(mixture(4), [0, 1]),
    }


@pytest.fixture(scope="session")
def exports(models, tmp_path_factory):
    """For each precision, one folder with all the models."""
    folders = {precision: tmp_path_factory.mktemp(precision) for precision in ("float32", "float64")}
    for precision, folder in folders.items():
        for name, model in models.items():
            export_c(model, folder, name, precision)
    return folders


@pytest.fixture(scope="session")
def host(need):
    return need(HOST).adding(f"-O0 -std=c99 {STRICT}")


@pytest.fixture(scope="session")
def library(host, exports, tmp_path_factory):
    """The library's objects, in both precisions."""
    return [
        part
        for folder in exports.values()
        for part in host.compile(folder.glob("frwr_*.c"), tmp_path_factory.mktemp("library"))
    ]


@pytest.fixture(scope="session")
def execute(host, library):
    """Call with exported folders: runs the first one's main.c."""

    def build_and_run(folder, *others):
        sources = [path for each in (folder, *others) for path in each.glob("*.c")]
        sources = [path for path in sources if not path.name.startswith(("frwr_", "main."))]
        return host.run(host.link([folder / "main.c", *sources, *library], folder / "program"))

    return build_and_run
