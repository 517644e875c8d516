"""Serves the console's files."""

import os

from fastapi import FastAPI, Request, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from app.auth.permissions import public
from app.console import STATIC, plotly_path, security_policy

_HEADERS = {
    "Content-Security-Policy": security_policy(
        "'self'", "connect-src 'self'", "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    # Checked on each use, so that an upgrade never leaves a browser with half of the old console.
    "Cache-Control": "no-cache",
}


class _Files(StaticFiles):
    def lookup_path(self, path: str) -> tuple[str, os.stat_result | None]:
        if path == "plotly.min.js":
            return str(script := plotly_path()), script.stat()
        return super().lookup_path(path)

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def mount(api: FastAPI) -> None:
    files = _Files(directory=STATIC)
    api.mount("/static/console", files)

    @api.get("/", include_in_schema=False)
    @public
    async def console(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)
