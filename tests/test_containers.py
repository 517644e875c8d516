"""The containers' own commands and settings, run as ordinary processes."""

import json
import pkgutil
import re
import secrets
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import yaml
from pydantic_settings import BaseSettings

import app
from app.settings import Settings
from tests.installation import Installation
from tests.retraining import LOCAL_RECORD, cohort, ended, retrain, upload

ROOT = Path(__file__).parents[1]
DOCKERFILE = (ROOT / "Dockerfile").read_text().rpartition("\nFROM ")[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def container(name, folder, given, database):
    """An installation with a home of its own. Only addresses differ from the real thing."""

    def fill(match):
        variable, kind, default = match.groups()
        return given[variable] if kind == "?" else given.get(variable, default)

    settings = dict(re.findall(r"^ENV (WARDCAST_HOST)=(\S+)", DOCKERFILE, re.MULTILINE))
    for setting, value in SERVICES[name]["environment"].items():
        if value is not None or setting in given:
            settings[setting] = re.sub(r"\$\{(\w+):([-?])(.*)\}", fill, value or given[setting])
    url = settings["WARDCAST_DATABASE_URL"]
    settings["WARDCAST_DATABASE_URL"] = url.replace("database:5432/wardcast", database)
    (folder / name).mkdir()
    return Installation(folder / name, **settings)


def is_healthy(address):
    _, *arguments = json.loads(re.search(r"HEALTHCHECK .*\n\s+CMD (.*)", DOCKERFILE)[1])
    command = [sys.executable, *(part.replace("127.0.0.1:8000", address) for part in arguments)]
    return subprocess.run(command, capture_output=True).returncode == 0


def test_the_api_and_a_worker_with_no_disk_in_common_retrain_and_serve(tmp_path, postgres):
    given = {"POSTGRES_PASSWORD": "p@ss/word", "WARDCAST_ADMIN_KEY": secrets.token_hex(32)}
    place = tmp_path, given, postgres.new_database().partition("@")[2]
    with container("api", *place) as api, container("worker", *place) as worker:
        worker.start(*SERVICES["worker"]["command"])
        verb, *flags = SERVICES["api"]["command"]
        assert verb == "serve"
        server = api.serve(*flags)
        address, client = server.url.removeprefix("http://"), server.client
        assert is_healthy(address)

        assert ended(client, retrain(client, upload(client, cohort())))["activated"]

        assert client.post("/predict/survival", json=LOCAL_RECORD).json()["model"]["version"] == 2
        assert not any(secret in api.logs + worker.logs for secret in given.values())
        server.process.stop()
        assert not is_healthy(address)


def test_only_the_api_is_published_and_only_on_loopback():
    published = {name: service["ports"] for name, service in SERVICES.items() if "ports" in service}
    assert published == {"api": ["127.0.0.1:8000:8000"]}


def test_mllp_is_published_only_on_request_and_by_default_on_loopback():
    override = yaml.safe_load((ROOT / "docker-compose.mllp.yml").read_text())
    (port,) = override["services"]["api"]["ports"]
    assert port.startswith("${MLLP_ADDRESS:-127.0.0.1}:${WARDCAST_MLLP_PORT:?")


def names(kind):
    return {f"{kind.model_config['env_prefix']}{field}".upper() for field in kind.model_fields}


def passed_on(service):
    environment = SERVICES[service]["environment"].items()
    return {name for name, value in environment if value is None or f"${{{name}:" in value}


def test_compose_passes_on_every_setting_that_the_image_does_not_fix():
    for module in pkgutil.walk_packages(app.__path__, "app."):
        if module.name != "app.__main__":
            import_module(module.name)
    kinds = [kind for kind in BaseSettings.__subclasses__() if kind.__module__.startswith("app.")]
    fixed = {"WARDCAST_HOME", "WARDCAST_HOST"}

    assert set(re.findall(r"^ENV (WARDCAST_\w+)=", DOCKERFILE, re.MULTILINE)) == fixed
    assert passed_on("api") == set().union(*map(names, kinds)) - fixed
    assert passed_on("worker") == names(Settings) - fixed - {"WARDCAST_ADMIN_KEY"}
