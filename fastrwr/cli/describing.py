"""What a model holds, as JSON data and as lines to read."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

from fastrwr.cli.shared import feature_names, table

if TYPE_CHECKING:
    from fastrwr import ActionSelector, DonutPolicy, FailureLearner, Mixture, Regressor

Description: TypeAlias = tuple[dict[str, Any], list[str]]


def describe(model: Any) -> Description:
    kinds: dict[str, Any] = {
        "Mixture": _mixture,
        "Regressor": _regressor,
        "ActionSelector": _selector,
        "DonutPolicy": _policy,
        "FailureLearner": _learner,
    }
    data, lines = kinds[model.kind](model)
    if hasattr(model, "as_published"):
        data["as_published"] = model.as_published
        lines[0] += ", as published" * model.as_published
    return {"kind": model.kind, **data}, lines


def _mixture(model: Mixture, labels: Any = None) -> Description:
    names = feature_names(model.names, model.n_features)
    rows = zip(
        labels or range(model.n_components), model.weights, model.means, model.covariances, strict=True
    )
    cells = [
        [
            label,
            f"{weight:.3f}",
            *(f"{m:.4g} ± {v**0.5:.2g}" for m, v in zip(mean, spread.diagonal(), strict=True)),
        ]
        for label, weight, mean, spread in rows
    ]
    data = {field: getattr(model, field) for field in ("names", "weights", "means", "covariances", "counts")}
    title = f"A mixture of {model.n_components} Gaussians over {', '.join(names)}"
    return data, [title, *table([["action" if labels else "component", "weight", *names], *cells])]


def _selector(model: ActionSelector) -> Description:
    data, lines = _mixture(model.mixture, model.actions)
    names = ", ".join(feature_names(model.names, model.n_features))
    lines[0] = f"A selector of {len(model.actions)} actions by {names}"
    return {"actions": model.actions, "memory": model.memory, **data}, lines


def ends(model: Regressor | DonutPolicy) -> tuple[list[str], list[str]]:
    """The names of the inputs and of the outputs."""
    inputs, outputs = model.input_names or model.inputs, model.output_names or model.outputs
    return list(map(str, inputs)), list(map(str, outputs))


def _regressor(model: Regressor | DonutPolicy, what: str = "A regression") -> Description:
    inputs, outputs = ends(model)
    title = f"{what} from {', '.join(inputs)} to {', '.join(outputs)}"
    return {"inputs": inputs, "outputs": outputs}, [title]


def _policy(model: DonutPolicy) -> Description:
    data, lines = _regressor(model, "A donut policy")
    bounds = [
        [value if abs(value) < float("inf") else None for value in side.tolist()] for side in model.bounds
    ]
    rows = zip(data["outputs"], *model.bounds, strict=True)
    return {**data, "bounds": bounds}, lines + table([("output", "lowest", "highest"), *rows])


def limits(model: FailureLearner) -> list[str]:
    first, bounds = model.demonstrations[0], model.limits.to_document()
    rows = zip(feature_names(first.names, first.n_joints), *bounds.values(), strict=True)
    return table([("limit", *bounds), *(["none" if cell is None else cell for cell in row] for row in rows)])


def standing(model: FailureLearner) -> tuple[dict[str, Any], str]:
    """How far learning has come."""
    successes, advice = [trial.success for trial in model.trials], model.advice
    text = f"{sum(successes)} of {len(successes)} trials succeeded." if successes else "No trial has run."
    text += " The motion is reliable." if model.reliable else ""
    text += " A proposal awaits its report." if model.pending is not None else ""
    data = {
        "successes": successes,
        "reliable": model.reliable,
        "pending": model.pending is not None,
        "advice": advice,
    }
    return data, text + (f"\n{advice}" if advice else "")


def _learner(model: FailureLearner) -> Description:
    first, count = model.demonstrations[0], len(model.demonstrations)
    data, text = standing(model)
    data |= {
        "demonstrations": count,
        "names": first.names,
        "unit": first.unit,
        "limits": model.limits.to_document(),
    }
    title = f"A learner with {count} demonstration{'s' * (count > 1)}" + (
        f", in {first.unit}" if first.unit else ""
    )
    return data, [title, *limits(model), text]
