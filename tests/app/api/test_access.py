"""Every route against every kind of key."""

import json
import re
import subprocess
import sys

import httpx
import pytest

from app.store.credentials import keys
from tests.installation import Installation
from tests.records import record, result
from tests.stored import writing

KEYS = {
    "predict": (["predict"], []),
    "feed": (["feed"], []),
    "view": (["view"], []),
    "own ward": (["view"], [" 4b", "ICU"]),
    "other ward": (["view"], ["5A"]),
    "admin": (["admin"], []),
}
ANY_KEY = set(KEYS)
ANYONE = ANY_KEY | {"no key", "wrong key"}
PREDICT, FEED, ADMIN = {"predict", "feed", "admin"}, {"feed", "admin"}, {"admin"}
# The walk asks about the encounter `stay`, which is on the ward 4B.
VIEW_4B = {"view", "own ward", "admin"}
VIEW = VIEW_4B | {"other ward"}

# Who is let in. A new route fails the walk until it has a line here.
EXPECTED = {
    "GET /": ANYONE,
    "GET /docs": ANYONE,
    "GET /docs/oauth2-redirect": ANYONE,
    "GET /openapi.json": ANYONE,
    "GET /catalog": ANYONE,
    "GET /health/live": ANYONE,
    "GET /health/ready": ANYONE,
    "GET /metrics": ANYONE,
    "GET /cds-services": ANYONE,
    "GET /fhir/metadata": ANYONE,
    "GET /fhir/OperationDefinition/{name}": ANYONE,
    # It takes a one-time code, and no key.
    "POST /sign-in": set(),
    "GET /sign-in": ANYONE,
    "POST /sign-in/start": ANYONE,
    "POST /sign-in/finish": ANYONE,
    "POST /session/renew": ANY_KEY,
    "GET /session": ANY_KEY,
    "DELETE /session": ANY_KEY,
    "POST /predict/survival": PREDICT,
    "POST /predict/acuity": PREDICT,
    "POST /predict/survival/batch": PREDICT,
    "POST /predict/acuity/batch": PREDICT,
    "POST /fhir/$predict-survival": PREDICT,
    "POST /fhir/$predict-acuity": PREDICT,
    "POST /cds-services/wardcast-survival": PREDICT,
    "POST /cds-services/wardcast-acuity": PREDICT,
    "POST /cds-services/wardcast-survival/feedback": PREDICT,
    "POST /cds-services/wardcast-acuity/feedback": PREDICT,
    "GET /models": PREDICT,
    "GET /models/{task}/{version}": PREDICT,
    "POST /outcomes": FEED,
    "GET /wards": VIEW,
    "POST /wards/board": VIEW_4B,
    "POST /wards/census": ANY_KEY,
    "GET /admin/code-map": ADMIN,
    "PUT /admin/code-map": ADMIN,
    "GET /admin/code-map/draft": ADMIN,
    "GET /admin/datasets": ADMIN,
    "POST /admin/datasets": ADMIN,
    "GET /admin/datasets/{id}": ADMIN,
    "DELETE /admin/datasets/{id}": ADMIN,
    "DELETE /admin/encounters/{id}": ADMIN,
    "POST /admin/retrain": ADMIN,
    "GET /admin/jobs": ADMIN,
    "GET /admin/jobs/{id}": ADMIN,
    "POST /admin/jobs/{id}/cancel": ADMIN,
    "GET /admin/limits": ADMIN,
    "PUT /admin/limits": ADMIN,
    "GET /admin/models/history": ADMIN,
    "POST /admin/models/import": ADMIN,
    "POST /admin/models/{task}/rollback": ADMIN,
    "POST /admin/models/{task}/{version}/activate": ADMIN,
    "GET /admin/models/{task}/{version}/export": ADMIN,
    "GET /admin/monitoring": ADMIN,
    "GET /admin/wards": ADMIN,
    "GET /admin/wards/{ward}": ADMIN,
    "PUT /admin/wards/{ward}": ADMIN,
}
BODIES = {"POST /wards/board": {"ward": "4B"}}
STAY = record(result("potassium", 4.1), encounter_id="stay", ward="4B")

# From the router, since the OpenAPI schema may leave a route out. Static mounts have no methods.
LIST_ROUTES = """
import json
from fastapi.routing import iter_route_contexts
from app.api.application import create_app

routes = iter_route_contexts(create_app().api.routes)
print(json.dumps([f"{way} {route.path_format}" for route in routes for way in route.methods or ()]))
"""
CALL_AN_UNDECLARED_ROUTE = """
import asyncio, sys
import httpx
from app.api.application import create_app
from app.api.routes import health

health.router.add_api_route("/forgotten", lambda: "open")

async def main():
    client = httpx.AsyncClient(transport=httpx.ASGITransport(create_app()), base_url="http://test")
    for headers in ({}, {"Authorization": f"Bearer {sys.argv[1]}"}):
        print((await client.get("/health/forgotten", headers=headers)).status_code)

asyncio.run(main())
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("access")) as installation:
        yield installation.serve("--no-worker")


@pytest.fixture(scope="module")
def clients(site):
    """A client for each kind of key."""
    with writing(site.installation) as connection:
        made = {name: keys.add(connection, f"the {name}", *KEYS[name]) for name in KEYS}
    headers = {name: {"Authorization": f"Bearer {key}"} for name, key in made.items()}
    headers |= {"no key": {}, "wrong key": {"Authorization": "Bearer wc_wrong"}}
    return {
        name: site.installation.enter_context(
            httpx.Client(base_url=site.url, headers=sent, timeout=120, trust_env=False)
        )
        for name, sent in headers.items()
    }


def test_each_route_lets_in_the_keys_that_it_should_and_no_others(site, clients):
    command = [sys.executable, "-c", LIST_ROUTES]
    listed = json.loads(subprocess.check_output(command, env=site.installation.env))
    assert {route for route in listed if not route.startswith("HEAD")} == set(EXPECTED)

    def is_let_in(name, route):
        method, template = route.split()
        path = re.sub(r"\{.*?\}", "stay", template)
        status = clients[name].request(method, path, json=BODIES.get(route)).status_code
        assert status < 500, (name, route)
        if EXPECTED[route] not in (ANYONE, set()):
            assert (status == 401) == (name not in KEYS), (name, route)
        # To a key for another ward, an encounter does not exist.
        return status not in (401, 403) and (status != 404 or "/encounters/" not in path)

    let_in = {}
    for route in EXPECTED:
        let_in[route] = set()
        for name in clients:
            if "/encounters/" in route or route in BODIES:
                site.client.post("/predict/acuity", json=STAY).raise_for_status()
            let_in[route] |= {name} if is_let_in(name, route) else set()

    assert let_in == EXPECTED


def test_a_route_that_declares_nothing_is_closed_to_an_admin_too(site):
    command = [sys.executable, "-c", CALL_AN_UNDECLARED_ROUTE, site.installation.admin_key]

    assert subprocess.check_output(command, env=site.installation.env).split() == [b"401", b"403"]


def test_head_needs_what_get_needs(clients):
    statuses = {name: clients[name].head("/wards").status_code for name in ("no key", "feed")}

    assert statuses == {"no key": 401, "feed": 403}


def test_another_scheme_is_asked_for_a_bearer_token(clients):
    response = clients["no key"].get("/models", auth=("x", "y"))

    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")


def test_the_schema_gives_each_routes_scope(site):
    paths = site.client.get("/openapi.json").json()["paths"]

    assert paths["/predict/acuity"]["post"]["security"] == [{"key": ["predict"]}]
    assert paths["/wards/census"]["post"]["security"] == [{"key": ["predict"]}, {"key": ["view"]}]
    assert paths["/outcomes"]["post"]["description"].endswith("Scope: feed.")
    assert "security" not in paths["/health/live"]["get"]
