"""What a release is asked, and the parts of its answers that hold in every later version.

Sentences may be reworded, and an additive model's contributions may be measured from another origin, so neither is
kept. `record.py` stores these answers, and `test_answers.py` asks again.
"""

import torch

WORDING = {"summary", "text", "note", "warnings", "model"}
EDGE_SCORES = ["agreement", "sufficiency", "necessity", "rdt_fidelity", "entropy", "precision", "recall"]
# What an additive model says of an item wherever its contributions are measured from.
ADDITIVE_FIELDS = {"node", "graph", "name", "budget", "prediction", "full_prediction", "label", "split", "explains"}


def without_wording(value):
    if isinstance(value, dict):
        return {key: without_wording(part) for key, part in value.items() if key not in WORDING}
    if isinstance(value, list):
        return [without_wording(part) for part in value]
    if isinstance(value, float):
        return float(f"{value:.7g}")
    return value


def lasting(result, fields=None):
    return without_wording(result.model_dump(mode="json", include=fields))


def table(frame):
    return without_wording(frame.to_dict("list"))


def module_answers(model, plan):
    """The `nn.Module`'s own logits, called as the manual shows."""
    graph = model.graph
    inputs = {"edge_x": graph.edge_x} if graph.edge_columns else {}
    with torch.no_grad():
        logits = model.module.eval()(graph.x, graph.edge_index, **inputs)
    return {"logits": without_wording(logits.tolist())}


def edge_answers(model, plan):
    low, middle, high = plan["budgets"]
    item, other = plan["items"]
    edited = model.what_if(item, middle, **plan["edits"], reasons=False)
    return {
        "predictions": [table(model.predict(budget)) for budget in (low, middle, high)],
        "explanations": [lasting(model.explain(item, budget, reasons=False)) for budget in (low, middle, high)],
        "with_dropped": lasting(model.explain(other, middle, include_dropped=True, reasons=False, limit=8)),
        "with_reasons": lasting(model.explain(other, middle, reasons=True)),
        "mask": lasting(model.mask(middle)),
        "attention": lasting(model.attention(middle, retained_only=True)),
        "rationales": table(model.rationales(middle)),
        "fidelity": lasting(model.fidelity(item, middle), set(EDGE_SCORES)),
        "budget_path": lasting(model.budget_path(item)),
        "what_if": {"after": lasting(edited.after), "changed": edited.changed},
    }


def additive_answers(model, plan):
    answers = {
        "predictions": table(model.predict()),
        "explanations": [
            lasting(model.explain(item, budget), ADDITIVE_FIELDS)
            for item in plan["items"]
            for budget in plan["budgets"]
        ],
        "filter": lasting(model.filter(), {"units", "self_loops", "taps", "frequency", "response", "theta"}),
    }
    if plan["edits"]:
        edited = model.what_if(plan["items"][0], **plan["edits"])
        answers["what_if"] = {"after": lasting(edited.after, ADDITIVE_FIELDS), "changed": edited.changed}
    return answers


QUESTIONS = {"module": module_answers, "edges": edge_answers, "additive": additive_answers}
