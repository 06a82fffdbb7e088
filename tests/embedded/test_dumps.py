"""From a compiled export, through a dump, back into Python."""

import copy
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.embedded import PROGRAMS
from bench.toolchains import ROOT
from fastrwr import (
    ActionSelector,
    FastrwrError,
    FileAccessError,
    FileContentError,
    Mixture,
    export_c,
    load,
    load_dump,
)
from fastrwr.export import dumps


def rows_for(kind):
    generator = np.random.default_rng(0)
    if kind == "mixture":
        return generator.normal(size=(40, 10))
    if kind == "donut":
        return np.column_stack([generator.normal(0, 0.5, (3, 2)), np.zeros(3)])
    return np.column_stack([generator.uniform(-1, 1, (40, 3)), generator.integers([5, 2], size=(40, 2))])


@pytest.fixture(scope="module")
def dumped(models, host, library, tmp_path_factory):
    """For each kind and precision, the path of the dump that the C leaves after `rows_for(kind)`."""
    paths = {}
    for kind in "mixture", "selector", "published", "donut":
        for precision in "float32", "float64":
            folder = tmp_path_factory.mktemp(kind)
            export_c(models[kind], folder, precision=precision)
            rows_for(kind).astype(precision).tofile(folder / "given")
            host.run(host.link([PROGRAMS / "replay.c", folder / "model.c", *library], folder / "replay"))
            paths[kind, precision] = folder / "dump"
    return paths


def sealed(content):
    return bytes(content[:-4]) + struct.pack("<I", zlib.crc32(content[:-4]))


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-3), ("float64", 1e-10)])
@pytest.mark.parametrize("kind", ["mixture", "selector", "published"])
def test_python_goes_on_where_the_device_stopped(
    kind, precision, tolerance, models, dumped, backend, tmp_path
):
    models[kind].save(tmp_path / "model.json")
    host, rows = load(tmp_path / "model.json", backend=backend), rows_for(kind)
    before = host._to_document()
    device = load_dump(dumped[kind, precision], host)
    assert host._to_document() == before
    assert (device.backend, device.names) == (backend, host.names)
    if kind == "mixture":
        host.update(rows)
        np.testing.assert_allclose(device.counts, host.counts, atol=tolerance)
        np.testing.assert_allclose(device.covariances, host.covariances, atol=tolerance)
    else:
        for *x, action, reward in rows:
            host.select(x)
            host.update(x, host.actions[int(action)], reward)
        rows = rows[:, :3]
        np.testing.assert_allclose(
            device.choice_probabilities(rows), host.choice_probabilities(rows), atol=tolerance
        )
        assert device.select(rows) == host.select(rows)
    np.testing.assert_allclose(device.responsibilities(rows), host.responsibilities(rows), atol=tolerance)
    # A model that has learned since it was exported takes the dump just as well.
    later = load_dump(dumped[kind, precision].read_bytes(), host)
    np.testing.assert_allclose(later.responsibilities(rows), device.responsibilities(rows), atol=tolerance)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_policy_keeps_its_side_and_its_generator(precision, models, dumped):
    host = copy.copy(models["donut"])
    device = load_dump(dumped["donut", precision], host)._to_document()
    host.velocity(rows_for("donut")[:, :2])
    expected = host._to_document()
    np.testing.assert_allclose(device.pop("previous"), expected.pop("previous"), atol=0.05)
    assert device == expected != models["donut"]._to_document()


def test_the_layout_number_is_the_librarys():
    assert f"#define FRWR_LAYOUT {dumps.LAYOUT}\n" in (ROOT / "csrc" / "frwr_base.h").read_text()


def test_a_page_of_flash_may_end_in_erased_bytes(models, dumped):
    content = dumped["selector", "float32"].read_bytes()
    plain, padded = (load_dump(each, models["selector"]) for each in (content, content.ljust(8192, b"\xff")))
    assert plain._to_document() == padded._to_document()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: b"", "not a fastrwr dump"),
        (lambda content: b"\xff" * len(content), "not a fastrwr dump"),
        (lambda content: content.hex().encode(), "is binary"),
        (lambda content: content[:-1], "cut short"),
        (lambda content: content[:99] + bytes([content[99] ^ 1]) + content[100:], "checksum"),
        (lambda content: content + content, "other data after"),
        (lambda content: sealed(content[:4] + b"\x63" + content[5:]), "layout 99"),
        (lambda content: sealed(content[:40] + struct.pack("<f", np.nan) + content[44:]), "NaN"),
        (lambda content: sealed(content[:20] + struct.pack("<f", -1) + content[24:]), "damaged: random"),
    ],
)
def test_damage_is_named(damage, cause, models, dumped):
    with pytest.raises(FileContentError, match=cause):
        load_dump(damage(dumped["selector", "float32"].read_bytes()), models["selector"])


def test_a_dump_of_another_model_is_refused(models, dumped, tmp_path):
    selector, mixture = models["selector"], models["mixture"]
    for kind, other in [
        ("selector", models["published"]),
        ("selector", ActionSelector.from_examples(selector.mixture.means, selector.actions[::-1])),
        ("mixture", Mixture(mixture.weights, mixture.means, mixture.covariances, names=mixture.names[::-1])),
        ("donut", models["regressor"]),
    ]:
        with pytest.raises(FileContentError, match="another model"):
            load_dump(dumped[kind, "float32"], other)
    with pytest.raises(FileAccessError, match="cannot read"):
        load_dump(tmp_path / "absent", selector)


@pytest.mark.parametrize("kind", ["mixture", "selector", "published", "donut"])
@settings(derandomize=True, deadline=None, max_examples=60)
@given(place=st.integers(0, 10**6), value=st.floats(width=32))
def test_any_value_under_a_right_checksum_gives_a_model_or_an_error(kind, models, dumped, place, value):
    content = bytearray(dumped[kind, "float32"].read_bytes())
    struct.pack_into("<f", content, 20 + 4 * (place % (len(content) // 4 - 6)), value)
    try:
        loaded = load_dump(sealed(content), models[kind])
    except FastrwrError as error:
        assert "damaged" in str(error)  # noqa: PT017
    else:
        assert copy.copy(loaded)._to_document() == loaded._to_document()
