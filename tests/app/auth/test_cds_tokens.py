"""Signed tokens, origins and the other settings, against two servers that share a database."""

import json
import secrets
import time
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from jwt.algorithms import ECAlgorithm, RSAAlgorithm

from app.formats.cds.settings import HookSettings
from app.settings import read_environment
from models.errors import WardcastError
from tests.feeds import ago, bundle, call, encounter, observation

ISSUER, URL, ORIGIN = (
    "https://ehr.example.org/",
    "https://ward.example.org",
    "https://ehr.example.org",
)
SERVICE = "/cds-services/wardcast-acuity"
QUERY = "Observation?encounter={{context.encounterId}}"
EC_KEY, UNKNOWN_KEY = (ec.generate_private_key(ec.SECP384R1()) for _ in range(2))
RSA_KEY = rsa.generate_private_key(65537, 2048)
RESULT = observation(effectiveDateTime=ago(1))


def key_set(folder, *keys):
    file = folder / "ehr.jwks"
    file.write_text(json.dumps({"keys": keys}))
    return f"{ISSUER}={file}"


@pytest.fixture(scope="module")
def clients(new_installation, tmp_path_factory):
    issuers = key_set(
        tmp_path_factory.mktemp("keys"),
        ECAlgorithm.to_jwk(EC_KEY.public_key(), as_dict=True) | {"kid": "ec"},
        RSAAlgorithm.to_jwk(RSA_KEY.public_key(), as_dict=True) | {"kid": "rsa"},
    )
    with new_installation(
        WARDCAST_CDS_ISSUERS=issuers,
        WARDCAST_CDS_URL=f"{URL}/",
        WARDCAST_CDS_ORIGINS=f"{ORIGIN}, http://localhost:3000",
        WARDCAST_CDS_ENCOUNTER_CLASSES="AMB,HH",
        WARDCAST_CDS_OBSERVATIONS_QUERY=QUERY,
    ) as installation:
        yield [installation.serve("--no-worker").client for _ in range(2)]


def token(key=EC_KEY, algorithm="ES384", kid="ec", lifetime=300, **changes):
    now = int(time.time())
    usual = {"iss": ISSUER, "aud": URL + SERVICE, "iat": now, "exp": now + lifetime}
    claims = usual | {"jti": secrets.token_hex()} | changes
    return jwt.encode({k: v for k, v in claims.items() if v}, key, algorithm, {"kid": kid})


def status(client, signed, path=SERVICE):
    headers = {"Authorization": f"Bearer {signed}"}
    return client.post(path, json=call(RESULT), headers=headers).status_code


def test_the_algorithms_that_the_specification_recommends_are_accepted(clients):
    signed = token(), token(RSA_KEY, "RS384", "rsa"), token(aud=["other", URL + SERVICE])

    assert [status(clients[0], credential) for credential in signed] == [200, 200, 200]


def test_a_token_cannot_record_by_default(clients):
    headers = {"Authorization": f"Bearer {token()}"}

    response = clients[0].post(f"{SERVICE}?record=true", json=call(RESULT), headers=headers)

    assert response.status_code == 403


def test_a_token_is_accepted_once_across_processes(clients):
    signed = token()

    with ThreadPoolExecutor(6) as pool:
        statuses = pool.map(lambda client: status(client, signed), clients * 3)

    assert sorted(statuses) == [200, 401, 401, 401, 401, 401]


def test_a_token_that_fails_any_check_is_refused(clients):
    signed = {
        "another key": token(UNKNOWN_KEY),
        "an unknown key": token(kid="other"),
        "another kind of key": token(kid="rsa"),
        "no signature": token(None, "none"),
        "a shared secret": token(secrets.token_hex(), "HS256"),
        "another issuer": token(iss="https://other.example.org/"),
        "another service": token(aud=f"{URL}/cds-services/wardcast-survival"),
        "expired": token(lifetime=-30),
        "good for a year": token(lifetime=365 * 86_400),
        **{f"no {claim}": token(**{claim: None}) for claim in ("iss", "aud", "exp", "iat", "jti")},
        "malformed": "eyJ.a.b",
    }

    assert status(clients[0], token()) == 200
    assert {
        case: status(clients[0], credential) for case, credential in signed.items()
    } == dict.fromkeys(signed, 401)


def test_a_token_opens_no_other_route(clients):
    paths = "/predict/acuity", "/admin/retrain", "/fhir/$predict-acuity"

    assert [status(clients[0], token(aud=URL + path), path) for path in paths] == [401, 401, 401]


def test_only_the_configured_origins_may_call_and_only_the_hooks(clients):
    def allowed(method, path, origin, **headers):
        response = clients[0].request(method, path, headers={"Origin": origin} | headers)
        return response.status_code, response.headers.get("access-control-allow-origin")

    preflight = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization, content-type",
        "Authorization": "",
    }

    assert allowed("OPTIONS", SERVICE, ORIGIN, **preflight) == (200, ORIGIN)
    assert allowed("POST", SERVICE, ORIGIN, Authorization="") == (401, ORIGIN)
    assert allowed("OPTIONS", SERVICE, "https://other.example.org", **preflight) == (400, None)
    assert allowed("GET", "/models", ORIGIN) == (200, None)


def test_the_operator_chooses_the_encounter_classes_and_the_query(clients):
    def cards(kind):
        body = call(RESULT, encounters=bundle(encounter(kind=kind)))
        return len(clients[0].post(SERVICE, json=body).json()["cards"])

    assert (cards("AMB"), cards("IMP")) == (1, 0)
    assert (
        clients[0].get("/cds-services").json()["services"][0]["prefetch"]["observations"] == QUERY
    )


PUBLIC = ECAlgorithm.to_jwk(EC_KEY.public_key(), as_dict=True)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (PUBLIC | {"kid": "1"}, "WARDCAST_CDS_URL: .* the address that the EHR calls"),
        (PUBLIC, "WARDCAST_CDS_ISSUERS: .* has a kid"),
        (ECAlgorithm.to_jwk(EC_KEY, as_dict=True) | {"kid": "1"}, "only the EHR's public keys"),
        ({"kty": "oct", "k": "c2VjcmV0", "kid": "1"}, "only the EHR's public keys"),
    ],
)
def test_an_issuer_needs_public_keys_and_an_audience(monkeypatch, tmp_path, key, message):
    monkeypatch.setenv("WARDCAST_CDS_ISSUERS", key_set(tmp_path, key))

    with pytest.raises(WardcastError, match=message):
        read_environment(HookSettings)


def test_a_wrong_setting_stops_the_service_with_its_name(installation):
    installation.env["WARDCAST_CDS_ORIGINS"] = "*"

    done = installation.run("serve", "--port", 0, fails=True)

    assert "WARDCAST_CDS_ORIGINS: name each origin" in done.stderr
