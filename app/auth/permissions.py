"""What each route needs of its caller. A route declares it with `needs` or `public`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from app.errors import ForbiddenError
from app.store.credentials.callers import SCOPES, Caller, KeyScope

CDS_PREFIX = "/cds-services"

_Endpoint = TypeVar("_Endpoint", bound=Callable[..., object])


@dataclass(frozen=True, slots=True)
class Permission:
    """A route's declaration. Any one of `scopes` is enough; with none, the route is closed."""

    scopes: tuple[KeyScope, ...] = ()
    public: bool = False
    # Whether each call is put in the audit trail as an administrative act.
    audited: bool = False

    def check(self, caller: Caller, method: str) -> None:
        if not self.scopes:
            raise ForbiddenError("this route declares no scope, so it is closed to every key")
        if caller.scopes.isdisjoint(self.scopes):
            raise ForbiddenError(f"this route needs a key with the scope {self}")
        if caller.limited and "predict" not in self.scopes and method not in ("GET", "HEAD"):
            raise ForbiddenError(
                f"this key was made as a predict key; make a new one with the scope {self}"
            )

    def __str__(self) -> str:
        return " or ".join(self.scopes)


CLOSED = Permission()
PUBLIC = Permission(public=True)
ANY_KEY = Permission(SCOPES)

_DECLARED: dict[object, Permission] = {}


def needs(*scopes: KeyScope, audited: bool = True) -> Callable[[_Endpoint], _Endpoint]:
    """Open a route to the keys that have any of these scopes.

    Each call of a route that only `admin` may call is audited. `audited=False` is for one that
    shows no patient and changes nothing, or that writes its own entry.
    """

    def declare(endpoint: _Endpoint) -> _Endpoint:
        _DECLARED[endpoint] = Permission(scopes, audited=audited and scopes == ("admin",))
        return endpoint

    return declare


def public(endpoint: _Endpoint) -> _Endpoint:
    """Open a route to anyone, with no key."""
    _DECLARED[endpoint] = PUBLIC
    return endpoint


def permission_of(endpoint: object) -> Permission:
    return _DECLARED.get(endpoint, CLOSED)
