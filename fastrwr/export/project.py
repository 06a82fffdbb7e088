"""A model as a folder of C source."""

from __future__ import annotations

from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

from fastrwr import storage
from fastrwr.errors import InvalidValueError
from fastrwr.export import dumps, float32, literals, selftest
from fastrwr.export.folder import write
from fastrwr.export.ports import Port, port_of

PRECISIONS = ("float32", "float64")


def export_c(
    model: Any,
    folder: storage.PathLike,
    name: str = "model",
    precision: str = "float32",
    *,
    overwrite: bool = False,
) -> list[Path]:
    """Write `model` and the C library to `folder`, and return the files' paths. `cc *.c -lm` builds them.

    Args:
        model: A Mixture, Regressor, ActionSelector or DonutPolicy. It is not changed.
        folder: Made if need be. It may hold other models of the same precision, which share the library.
        name: Starts the model's files (NAME.h, NAME.c, NAME-selftest.c), symbols and macros.
        precision: "float32" or "float64". A model that float32 cannot hold is refused.
        overwrite: Replace files of the same names that no export wrote, or that were edited since.
            Otherwise they stop the export. Such a `main.c` or `CMakeLists.txt` is always left alone.
    """
    literals.identifier(name)
    if not isinstance(precision, str) or precision not in PRECISIONS:
        raise InvalidValueError(f"precision must be 'float32' or 'float64', but is {precision!r}")
    port = port_of(model)
    if precision == "float32":
        float32.check(port)
    fields = _fields(port, name, precision)
    templates = resources.files("fastrwr.export")

    def filled(template: str) -> str:
        return Template(templates.joinpath(f"{template}.in").read_text("utf-8")).substitute(fields)

    needed = _library(precision)
    starters = {"CMakeLists.txt": needed.pop("CMakeLists.txt"), "main.c": filled("main.c")}
    needed[f"{name}.h"], needed[f"{name}.c"] = filled("model.h"), filled("model.c")
    needed[f"{name}-selftest.c"] = filled("selftest.c")
    return write(Path(folder), name, precision, needed, starters, overwrite)


def _library(precision: str) -> dict[str, str]:
    files = {
        file.name: file.read_text("utf-8")
        for file in sorted(resources.files("fastrwr.csrc").iterdir(), key=lambda file: file.name)
        if file.name.startswith("frwr") or file.name == "CMakeLists.txt"
    }
    if precision == "float32":
        files["frwr_config.h"] += "#ifndef FRWR_FLOAT32\n#define FRWR_FLOAT32\n#endif\n"
    return files


def _limit(name: str, macro: str, size: int) -> str:
    return f'#if {macro} < {size}\n#error "{name} needs {macro} to be at least {size}"\n#endif\n'


def _fields(port: Port, name: str, precision: str) -> dict[str, object]:
    """What the templates ask for."""
    names = {"name": name, "NAME": name.upper(), "exp": "expf" if precision == "float32" else "exp"}
    tables = {
        f"const char *const {name}_{what}[{len(rows)}]": rows for what, rows in port.texts.items() if rows
    }
    cases, constants = selftest.cases(port, precision), literals.numbers(port.constants, precision)
    return {
        **names,
        "summary": port.summary,
        "precision": precision,
        "wrong_precision": f"{'!' if precision == 'float32' else ''}defined(FRWR_FLOAT32)",
        "layout": dumps.LAYOUT,
        "sizes": "\n".join(f"#define {name.upper()}_{what} {size}" for what, size in port.sizes.items()),
        "size": len(port.values),
        "state_start": port.state.start,
        "state_size": len(port.values[port.state]),
        "random_size": port.random_size,
        "id": f"0x{dumps.export_id(port, precision):016X}",
        "limits": "".join(_limit(name, what, size) for what, size in port.limits.items()),
        "values": literals.numbers(port.values, precision),
        "declarations": "".join(f"\nextern {table}; /* In UTF-8. */\n" for table in tables),
        "definitions": "\n".join(
            f"\n{table} = {{\n{literals.texts(rows)}\n}};" for table, rows in tables.items()
        ),
        "cases": len(cases.given),
        "given_size": cases.given.shape[1],
        "answer_size": cases.expected.shape[1],
        **{what: literals.numbers(table, precision) for what, table in cases._asdict().items()},
        "constants": f"static const frwr_real constants[] = {{\n{constants}\n}};\n\n" if constants else "",
        "sample": literals.numbers(cases.given[0, : port.inputs], precision).strip().rstrip(","),
        "answer": Template(port.answer_in_c).substitute(names).strip("\n"),
        "usage": Template(port.usage_in_c).substitute(names).strip("\n"),
    }
