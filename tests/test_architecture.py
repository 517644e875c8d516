"""Rules for the whole source that import-linter cannot check."""

import ast
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]

# Starts the application, gets both predictions from it, and prints the packages then imported.
LIST_IMPORTS = """
import asyncio, sys
import httpx
from app.api.application import create_app
from app.formats.examples import LAB_PANEL

async def main():
    app = create_app()
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://wardcast")
    client.headers["Authorization"] = f"Bearer {sys.argv[1]}"
    async with app.api.router.lifespan_context(app.api), client:
        for task in ("survival", "acuity"):
            (await client.post(f"/predict/{task}?explain=true", json=LAB_PANEL)).raise_for_status()

asyncio.run(main())
print(*{name.partition(".")[0] for name in sys.modules})
"""


def test_no_two_classes_share_a_name():
    files = defaultdict(list)
    for path in (*ROOT.glob("app/**/*.py"), *ROOT.glob("models/**/*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                files[node.name].append(str(path.relative_to(ROOT)))

    assert {"Settings", "WardcastError"} <= files.keys()
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}


def test_a_started_api_has_imported_no_training_library(installation):
    key = installation.run("keys", "add", "ehr").stdout.strip()

    command = [sys.executable, "-c", LIST_IMPORTS, key]
    imported = set(subprocess.check_output(command, env=installation.env, text=True).split())

    assert {"fastapi", "numba"} <= imported
    assert imported & {"sklearn", "lightgbm", "duckdb", "dbos", "authlib"} == set()
