"""Exporting, and the exported C beside emlearn's.

`bench.studies.cortex_m` runs the same programs on a Cortex-M4F.
"""

from __future__ import annotations

import pickle
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import fastrwr
from bench.harness import Row, SelfTimed, Work, sizes
from bench.toolchains import HOST, ROOT, Toolchain, run
from fastrwr.checks import Array

PROGRAMS = ROOT / "bench" / "c"
# Importing emlearn changes NumPy's error settings, so it gets a process of its own.
_CONVERT = """
import pickle, emlearn
emlearn.convert(pickle.load(open("peer.pickle", "rb"))).save(name="peer", file="peer.c")
print(emlearn.includedir)
"""


def clusters(components: int, features: int, rows: int) -> Array:
    """Samples of overlapping, correlated clusters, shape (rows, features)."""
    generator = np.random.default_rng(0)
    centres = generator.normal(0, 2, (components, features))
    roots = np.eye(features) + generator.normal(0, 0.3, (components, features, features))
    which = generator.integers(components, size=rows)
    return centres[which] + np.einsum("nij,nj->ni", roots[which], generator.normal(size=(rows, features)))


def write_samples(samples: Array, folder: Path) -> None:
    values = ", ".join(f"{value!r}f" for value in samples.ravel().tolist())
    (folder / "samples.h").write_text(f"static const float samples[] = {{{values}}};\n")


def log_density_program(
    case: str, toolchain: Toolchain, peer_flags: tuple[str, ...] = ()
) -> Callable[[], float]:
    """A function that gives the cost of one call: ours, or else emlearn's least over `peer_flags`."""
    from sklearn.mixture import GaussianMixture

    components, features = sizes(case)
    table = clusters(components, features, 200 * components)
    fitted, samples = GaussianMixture(components, random_state=0).fit(table), table[:128]
    temporary = tempfile.TemporaryDirectory()
    folder = Path(temporary.name)
    fastrwr.export_c(fastrwr.Mixture(fitted.weights_, fitted.means_, fitted.covariances_), folder)
    write_samples(samples, folder)
    parts: list[list[object]] = [[folder / name for name in ("model.c", "frwr_mixture.c", "frwr_tiles.c")]]
    if peer_flags:
        (folder / "peer.pickle").write_bytes(pickle.dumps(fitted))
        include = run(sys.executable, "-c", _CONVERT, folder=folder).strip()
        parts = [
            ["-DEMLEARN", "-I", include, "-fsingle-precision-constant", *flags.split(), folder / "peer.c"]
            for flags in peer_flags
        ]
    names = [f"program{number}" for number in range(len(parts))]
    for name, part in zip(names, parts, strict=True):
        toolchain.link([PROGRAMS / "log_density.c", *part], folder / name)

    def cost() -> float:
        # Naming `temporary` here keeps the folder for as long as this function lives.
        results = np.array([toolchain.run(Path(temporary.name, name)).split() for name in names], float)
        np.testing.assert_allclose(results[:, 1] / 1e4, fitted.score(samples), atol=1e-3)
        return float(results[:, 0].min())

    return cost


class ExportedLogDensity(Row):
    title = "Exported C, float32, log-density"
    cases = {"K=8 d=6": 3}
    backends = ("c",)
    peers = ("emlearn",)

    def ours(self, case: str, backend: str, peer_flags: tuple[str, ...] = ()) -> Work:
        picoseconds = log_density_program(case, HOST, peer_flags)
        return SelfTimed(lambda: picoseconds() * 1e-12)

    def emlearn(self, case: str) -> Work:
        return self.ours(case, "c", ("-O2", "-O3", "-O2 -march=native", "-O3 -march=native"))


class Export(Row):
    title = "`export_c`, a selector, with its self-test"
    cases = {"K=16 d=8": None}

    def ours(self, case: str, backend: str) -> Work:
        model, folder = _selector(case, backend), tempfile.TemporaryDirectory()
        return lambda: fastrwr.export_c(model, folder.name)


class LoadDump(Row):
    title = "`load_dump`, a selector"
    cases = {"K=16 d=8": None}

    def ours(self, case: str, backend: str) -> Work:
        model = _selector(case, backend)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            fastrwr.export_c(model, folder)
            (folder / "given").touch()
            sources = [PROGRAMS / "replay.c", folder / "model.c", *folder.glob("frwr_*.c")]
            HOST.run(HOST.adding("-O0").link(sources, folder / "replay"))
            dump = (folder / "dump").read_bytes()
        return lambda: fastrwr.load_dump(dump, model)


def _selector(case: str, backend: str) -> fastrwr.ActionSelector:
    actions, features = sizes(case)
    contexts = clusters(actions, features, actions)
    return fastrwr.ActionSelector.from_examples(contexts, range(actions), backend=backend)
