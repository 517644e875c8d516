"""Who is calling, and what they may do."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from math import inf
from typing import Literal, get_args

from app.errors import ForbiddenError
from models.record import ward_key

KeyScope = Literal["predict", "feed", "view", "admin"]
SCOPES: tuple[KeyScope, ...] = get_args(KeyScope)

_INCLUDED: dict[KeyScope, tuple[KeyScope, ...]] = {"feed": ("predict",), "admin": SCOPES}


def with_included(scopes: Iterable[KeyScope]) -> frozenset[KeyScope]:
    """The scopes, and those that they include."""
    return frozenset(each for scope in scopes for each in (scope, *_INCLUDED.get(scope, ())))


@dataclass(frozen=True, slots=True)
class Caller:
    """The holder of a key, a token or a console session. `name` is the audit trail's actor."""

    name: str
    scopes: frozenset[KeyScope]
    # If there are none, every ward.
    wards: Collection[str] = ()
    # A `predict` key from before `feed` and `view`. It has both, but not the acts new to it.
    limited: bool = False
    key_id: int | None = None
    # Seconds since 1970.
    expires: float = inf
    idle_seconds: float | None = None

    def require(self, scope: KeyScope, act: str, advice: str = "") -> None:
        if scope not in self.scopes:
            raise ForbiddenError(f"{act} needs a key with the scope {scope}{advice}")

    def reaches(self, ward: str | None) -> bool:
        """Whether the ward is one of the caller's. A patient in no ward is in none of them."""
        return not self.wards or ward_key(ward) in map(ward_key, self.wards)

    def require_ward(self, ward: str | None) -> None:
        if not self.reaches(ward):
            raise ForbiddenError(f"this key reaches only the wards {', '.join(self.wards)}")
