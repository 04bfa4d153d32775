"""Generated requests against the OpenAPI document. GLASSGRAPH_FUZZ_EXAMPLES=200 makes it a long run."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings
from tests import graphs, ledger

EXAMPLES = int(os.environ.get("GLASSGRAPH_FUZZ_EXAMPLES", "6"))
KNOWN = {"edges": "v1", "ledger": "AC00003", "molecules": "3"}
CHECKS = not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance


@schemathesis.serializer("application/zip")
def as_archive(context, value):
    return getattr(value, "data", str(value).encode(errors="replace"))


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzzed")
    graphs.quick(graphs.communities()).save(folder / "edges")
    ledger.trained("gnamrff").save(folder / "ledger")
    graphs.additive(graphs.molecules()).save(folder / "molecules")
    return schemathesis.openapi.from_asgi("/openapi.json", create_app(Settings(checkpoints=folder, device="cpu")))


def test_no_request_gives_a_server_error_or_breaks_the_document(document):
    operations = [found.ok() for found in document.get_all_operations()]
    assert len(operations) > 30
    for operation in operations:
        settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))(
            given(operation.as_strategy())(check)
        )()


def check(case):
    """Random names would nearly all end in 404, so most requests are also sent with a real model and id."""
    case.call_and_validate(checks=CHECKS)
    if "{model}" not in case.path or case.method == "DELETE":
        return
    for model, item in KNOWN.items():
        case.path_parameters["model"], unit = model, "graph" if model == "molecules" else "node"
        for part in (case.query, case.body if case.path.endswith(("what-if", "counterfactual")) else None):
            if isinstance(part, dict):
                part |= {unit: item}
                [part.pop(name, None) for name in {"node", "graph", "smiles"} - {unit}]
        if case.path.endswith("evaluation"):
            case.query["sample"] = 2
        case.call_and_validate(checks=CHECKS)
