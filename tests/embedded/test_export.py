import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastrwr import (
    ActionSelector,
    DonutPolicy,
    FileAccessError,
    FileContentError,
    InvalidValueError,
    Mixture,
    export_c,
    fit_mixture,
)
from fastrwr.export import literals

KINDS = ["mixture", "regressor", "selector", "published", "donut"]
HOSTILE = [
    '"; abort(); //',
    "*/ #error /*",
    "what??/",
    "??=??'",
    "a\\",
    "two\nlines\r",
    "é1 足 🦶",
    "%s%n",
    "${name}",
    "",
]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_exported_program_runs(kind, precision, models, execute, tmp_path):
    before = models[kind]._to_document()
    paths = export_c(models[kind], tmp_path / "new" / "folder", precision=precision)
    assert {"model.h", "model.c", "model-selftest.c", "main.c", "frwr.h"} <= {path.name for path in paths}
    assert re.match(r"self-test passed\n\w+", execute(paths[0].parent))
    assert models[kind]._to_document() == before


def test_the_self_test_notices_a_wrong_model(models, execute, tmp_path):
    export_c(models["mixture"], tmp_path)
    source, mean = tmp_path / "model.c", np.float32(models["mixture"].means[0, 0])
    source.write_text(source.read_text().replace(f"{mean!s}f", f"{mean + np.float32(0.1)!s}f"))
    with pytest.raises(RuntimeError, match="self-test failed at case"):
        execute(tmp_path)


@pytest.mark.parametrize("precision", ["float32", "float64"])
@settings(derandomize=True, deadline=None)
@given(values=st.lists(st.floats(-1e38, 1e38), min_size=1))
def test_numbers_keep_every_digit(precision, values):
    written = literals.numbers(values, precision).replace("f", "").split(",")[:-1]
    assert all(re.fullmatch(r"\s*-?\d+\.\d+(e[+-]\d+)?", item) for item in written)
    assert (
        np.array(written, float).astype(precision).tobytes() == np.array(values).astype(precision).tobytes()
    )


def test_names_and_labels_stay_text(execute, tmp_path):
    selector = ActionSelector.from_examples(np.eye(len(HOSTILE)), HOSTILE, names=HOSTILE)
    export_c(selector, tmp_path)
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "model.h"\nint main(void) {\n'
        "for (int i = 0; i < MODEL_ACTIONS; i++)\n"
        '    printf("%s|%s|", model_action_names[i], model_feature_names[i]);\n}\n'
    )
    assert execute(tmp_path) == "".join(f"{text}|{text}|" for text in HOSTILE)


@pytest.mark.parametrize(("label", "cause"), [("a\0b", "null character"), ("x" * 5000, "limit of 4,095")])
def test_a_label_that_c_cannot_hold_is_refused(label, cause, tmp_path):
    with pytest.raises(InvalidValueError, match=cause):
        export_c(ActionSelector.from_examples([[0.0], [1.0]], [label, "b"]), tmp_path)
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(
    "name", ["", "1st", "a-b", "../a", "a\n", "é", "_a", "main", "math", "FRWR", "frwr_base", 3]
)
def test_a_bad_name_is_refused(name, models, tmp_path):
    with pytest.raises(InvalidValueError, match="name"):
        export_c(models["mixture"], tmp_path, name)


def test_bad_arguments_are_named(models, tmp_path):
    with pytest.raises(InvalidValueError, match="'float32' or 'float64'"):
        export_c(models["mixture"], tmp_path, precision="half")
    with pytest.raises(InvalidValueError, match=r"Mixture, Regressor.*is a str"):
        export_c("model.json", tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(FileAccessError, match="cannot export to"):
        export_c(models["mixture"], tmp_path / "file")


def test_models_of_two_precisions_link_into_one_program(models, execute, tmp_path):
    export_c(models["selector"], tmp_path / "a", "first")
    export_c(models["donut"], tmp_path / "b", "second", "float64")
    (tmp_path / "b" / "check.c").write_text(
        '#include "second.h"\nint check(void) { frwr_real m[SECOND_SIZE]; return second_self_test(m); }\n'
    )
    (tmp_path / "a" / "main.c").write_text(
        '#include <stdio.h>\n#include "first.h"\nint check(void);\n'
        'int main(void) { frwr_real m[FIRST_SIZE]; printf("%d %d", first_self_test(m), check()); }\n'
    )
    assert execute(tmp_path / "a", tmp_path / "b") == "0 0"
    with pytest.raises(InvalidValueError, match="holds 'first' in float32"):
        export_c(models["donut"], tmp_path / "a", "second", "float64")
    with pytest.raises(InvalidValueError, match="macros"):
        export_c(models["donut"], tmp_path / "a", "First")


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("-DFRWR_FLOAT32", "is in float64"),
        ("-DFRWR_MAX_FEATURES=2", "at least 3"),
        ("-DFRWR_MAX_ACTIONS=4", "at least 5"),
    ],
)
def test_a_build_that_does_not_fit_the_model_fails_to_compile(flag, cause, exports, host, tmp_path):
    with pytest.raises(RuntimeError, match=cause):
        host.adding(flag).compile([exports["float64"] / "selector.c"], tmp_path)


def test_exporting_again_replaces_only_what_an_export_wrote(models, tmp_path):
    mine = {"main.c": b"int main(void) {}", "CMakeLists.txt": b"project(mine)", "notes.txt": b"mine"}
    export_c(models["mixture"], tmp_path)
    for name, content in mine.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "model.h").write_bytes((tmp_path / "model.h").read_bytes().replace(b"\n", b"\r\n"))
    for overwrite in False, True:
        paths = export_c(models["selector"], tmp_path, precision="float64", overwrite=overwrite)
        assert mine.items() <= contents(tmp_path).items()
        assert not {path.name for path in paths} & set(mine)
        assert "MODEL_ACTIONS 5" in (tmp_path / "model.h").read_text()


@pytest.mark.parametrize("file", ["model.c", "frwr_config.h"])
@pytest.mark.parametrize("exported_before", [False, True])
def test_a_file_of_the_users_stops_the_export(file, exported_before, models, tmp_path):
    if exported_before:
        export_c(models["mixture"], tmp_path)
    (tmp_path / file).write_text("/* mine */")
    before = contents(tmp_path)
    with pytest.raises(FileAccessError, match=f"{file}: nothing was written"):
        export_c(models["selector"], tmp_path)
    assert contents(tmp_path) == before
    export_c(models["selector"], tmp_path, overwrite=True)
    assert (tmp_path / file).read_text() != "/* mine */"


def test_a_damaged_manifest_is_named(models, tmp_path):
    (tmp_path / "fastrwr-export.json").write_text(json.dumps([1]))
    with pytest.raises(FileContentError, match=r"fastrwr-export\.json is damaged"):
        export_c(models["mixture"], tmp_path)


def of_kind(kind, table):
    names = ["first", "second", "third"]
    if kind in ("selector", "published"):
        scale = table.std(axis=0)
        return ActionSelector.from_examples(
            table[:3], list("abc"), scale=scale, as_published=kind == "published", names=names
        )
    mixture = fit_mixture(table, 2)
    mixture = Mixture._from_factors(mixture._factors(), names, None)
    return {
        "mixture": mixture,
        "regressor": mixture.regressor([0, 1]),
        "donut": DonutPolicy(mixture, [0, 1]),
    }[kind]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("offset", "unit", "cause"), [(1.8e9, 60, "lies near"), (0, 1e20, "has sizes"), (0, 1e-20, "has sizes")]
)
def test_what_float32_cannot_hold_is_refused_and_runs_in_float64(
    kind, offset, unit, cause, execute, tmp_path
):
    table = np.random.default_rng(0).normal([0, offset, 0], [1, unit, 1], (200, 3))
    model = of_kind(kind, table)
    with pytest.raises(InvalidValueError, match=f"'second' {cause}.*float64"):
        export_c(model, tmp_path)
    assert contents(tmp_path) == {}
    export_c(model, tmp_path, precision="float64")
    assert execute(tmp_path).startswith("self-test passed")


@pytest.mark.parametrize("kind", KINDS)
def test_odd_units_that_float32_can_hold_pass_the_self_test(kind, execute, tmp_path):
    table = np.random.default_rng(1).normal([101325, 0, 1e9], [20, 1e-9, 1e8], (200, 3))
    export_c(of_kind(kind, table), tmp_path)
    assert execute(tmp_path).startswith("self-test passed")


def test_a_column_that_repeats_another_is_refused_as_an_input_only(execute, tmp_path):
    x = np.random.default_rng(0).normal(size=300)
    mixture = fit_mixture(np.column_stack([x, 2 * x + 1]), 1)
    with pytest.raises(InvalidValueError, match="feature 1 follows almost exactly"):
        export_c(mixture, tmp_path)
    export_c(mixture.regressor([0]), tmp_path)
    assert execute(tmp_path).startswith("self-test passed")
