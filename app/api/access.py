"""Checks each request against its route's declaration, before its body is read."""

import re
from collections import defaultdict
from typing import NamedTuple

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from starlette.routing import Mount
from starlette.types import Scope

from app.api.service import Service
from app.auth.cds_tokens import CdsTokenVerifier, is_token
from app.auth.permissions import ANY_KEY, CDS_PREFIX, PUBLIC, Permission, permission_of
from app.errors import UnauthorizedError
from app.store.credentials.callers import Caller


class DeclaredRoute(NamedTuple):
    """A route's path template and pattern, and what it needs."""

    template: str
    pattern: re.Pattern[str]
    permission: Permission


# The router answers 404 or 405, which only a caller with a key may learn.
_NO_ROUTE = DeclaredRoute("no route", re.compile(""), ANY_KEY)


def declared_routes(api: FastAPI) -> dict[str, list[DeclaredRoute]]:
    """Each method's routes, in the order in which the router tries them."""
    routes = defaultdict(list)
    for route in iter_route_contexts(api.routes):
        template = route.path_format or ""
        is_files = isinstance(route.original_route, Mount) and template.startswith("/static/")
        # The libraries that add these routes cannot declare them.
        is_docs = template in ("/docs", "/docs/oauth2-redirect", "/openapi.json")
        permission = PUBLIC if is_files or is_docs else permission_of(route.endpoint)
        for method in route.methods or ("GET", "POST", "PUT", "PATCH", "DELETE"):
            routes[method].append(DeclaredRoute(template, route.path_regex, permission))
    # The router answers HEAD from a GET route.
    routes["HEAD"] += routes["GET"]
    return dict(routes)


class AccessControl:
    """The one check of keys and scopes, for the direct routes and FastAPI's alike."""

    def __init__(self, api: FastAPI, service: Service, verifier: CdsTokenVerifier) -> None:
        self._service, self._verifier = service, verifier
        self._routes = declared_routes(api)
        self._by_path = {
            (method, route.template): self._search(method, route.template)
            for method, routes in self._routes.items()
            for route in routes
            if not route.pattern.groups
        }

    async def admit(self, request: Scope, authorization: bytes) -> None:
        """Set `request["caller"]`, or raise."""
        method, path = request["method"], request["path"]
        route = self._by_path.get((method, path)) or self._search(method, path)
        if route.permission.public:
            return
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() != b"bearer" or not key:
            raise UnauthorizedError("send an API key in the header `Authorization: Bearer KEY`")
        caller: Caller | None
        if path.startswith(CDS_PREFIX) and is_token(key):
            caller = await self._verifier.identify(key.strip(), path)
        elif not (caller := await self._service.key_cache.identify(key.strip())):
            raise UnauthorizedError(
                "the API key is unknown or revoked, or has expired; see `wardcast keys`"
            )
        request["caller"] = caller
        route.permission.check(caller, method)

    def _search(self, method: str, path: str) -> DeclaredRoute:
        routes = self._routes.get(method, ())
        return next((route for route in routes if route.pattern.match(path)), _NO_ROUTE)
