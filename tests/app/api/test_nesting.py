"""Deeply nested JSON, at each place in the body of each route that takes JSON."""

import json
import re

from app.formats.examples import LAB_PANEL
from tests import feeds

RECORD = LAB_PANEL | {"observations": [{"code": "sodium", "value": 140}]}
BUNDLE = feeds.bundle(feeds.patient(), feeds.observation())
# By a part of the path. Every route also gets each field of its schema.
BODIES = {
    "/predict": [RECORD, RECORD | {"encounter_id": "e"}, {"records": [RECORD]}],
    "/wards": [{"records": [RECORD], "ratios": {"intensive": 1}}],
    "/fhir": [BUNDLE],
    "/cds-services": [feeds.call(feeds.observation()), {"feedback": [{"outcome": "accepted"}]}],
    "/outcomes": [[{"encounter_id": "e", "died": True}]],
    "/admin/limits": [{"tests": {"potassium": {"critical": {"high": 6}}}}],
    "/admin/code-map": [[{"code": "K1", "test": "potassium"}]],
    "/admin/retrain": [{"task": "survival", "dataset": "recorded", "options": {"trees": 1}}],
}
PARAMETERS = {"task": "survival", "version": "1"}


def with_a_hole(document):
    """Copies of the document, each with one of its parts replaced by "HOLE"."""
    yield "HOLE"
    if isinstance(document, dict):
        yield document | {"extra": "HOLE"}
        for name, value in document.items():
            yield from (document | {name: part} for part in with_a_hole(value))
    elif isinstance(document, list) and document:
        yield from ([*document[:-1], part] for part in with_a_hole(document[-1]))


def json_routes(api):
    specification = api.get("/openapi.json").json()
    for path, operations in specification["paths"].items():
        for method, operation in operations.items():
            content = operation.get("requestBody", {}).get("content", {})
            for media in (media for kind, media in content.items() if "json" in kind):
                name = media.get("schema", {}).get("$ref", "").rpartition("/")[2]
                schema = specification["components"]["schemas"].get(name, media.get("schema", {}))
                bodies = [body for part, some in BODIES.items() if part in path for body in some]
                bodies += [{field: 0} for field in schema.get("properties", {"any": 0})]
                yield method, re.sub(r"{(\w+)}", lambda m: PARAMETERS.get(m[1], "x"), path), bodies


def test_no_nesting_fails_the_service(installation):
    api = installation.serve("--no-worker").client
    api.headers["Content-Type"] = "application/json"
    # Past orjson's limit on writing, near Python's on recursion, and past every parser's.
    values = ['{"a":' * 300 + "1" + "}" * 300, *("[" * n + "]" * n for n in (300, 950, 20_000))]
    # The survival routes read their bodies as the acuity routes do.
    routes, failed = [route for route in json_routes(api) if "survival" not in route[1]], set()

    for method, path, bodies in routes:
        for text in {json.dumps(holed) for body in bodies for holed in with_a_hole(body)}:
            for value in values:
                reply = api.request(method, path, content=text.replace('"HOLE"', value))
                if reply.status_code >= 500:
                    failed.add((path, len(value), text[: text.index("HOLE")][-40:]))

    assert {"/wards/board", "/outcomes", "/predict/acuity"} <= {path for _, path, _ in routes}
    assert not failed
