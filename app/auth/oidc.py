"""Single sign-on: OpenID Connect's code flow, with PKCE, state and nonce.

The browser's tab keeps one secret while it is at the provider. That is the PKCE verifier, and the
state and nonce are hashes of it, so any API process can finish what another began, and a code is
of no use outside the tab that asked for it.
"""

import asyncio
import hashlib
import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from app.auth.oidc_settings import OidcSettings
from app.errors import ForbiddenError, UnauthorizedError
from app.logs import log
from app.store.credentials.sign_in import Person
from app.store.tables import printable
from models.errors import UnavailableError

_DEADLINE_SECONDS = 10
# Anyone may start a sign-in, and a slow provider must not leave them every request slot.
_MAX_WAITING = 32


class NoGroupError(ForbiddenError):
    """A person whom the provider knows, in no group that has access."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is in no group that may use Wardcast; ask whoever runs it")
        self.name = name


class IdentityProvider:
    """The configured provider. Only this imports Authlib, which most sites never need."""

    def __init__(self, settings: OidcSettings) -> None:
        from authlib.integrations.starlette_client import OAuth

        self.settings, self._waiting = settings, 0
        self._client: Any = OAuth().register(
            "provider",
            client_id=settings.client_id,
            client_secret=settings.client_secret and settings.client_secret.get_secret_value(),
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": settings.scope, "code_challenge_method": "S256"},
        )

    async def start(self) -> tuple[str, str]:
        """The provider's sign-in page, and the secret for the tab to keep."""
        secret = secrets.token_urlsafe(48)
        async with self._calling():
            request = await self._client.create_authorization_url(
                self.settings.redirect_url,
                code_verifier=secret,
                state=_derived("state", secret),
                nonce=_derived("nonce", secret),
                **({"prompt": "login"} if self.settings.always_ask else {}),
            )
        return request["url"], secret

    async def finish(self, code: str, state: str, secret: str) -> Person:
        if state != _derived("state", secret):
            raise UnauthorizedError("this sign-in was not started in this tab; sign in again")
        settings = self.settings
        expected = {
            "iss": {"essential": True, "value": settings.issuer},
            "aud": {"essential": True, "value": settings.client_id},
        }
        async with self._calling():
            token = await self._client.fetch_access_token(
                settings.redirect_url, code=code, code_verifier=secret
            )
            claims = await self._client.parse_id_token(token, _derived("nonce", secret), expected)
            if claims is None:
                raise UnauthorizedError("the identity provider sent no ID token")
            has_userinfo = "userinfo_endpoint" in self._client.server_metadata
            if settings.groups_claim not in claims and has_userinfo:
                token["userinfo"] = claims
                claims = await self._client.userinfo(token=token) | claims
        return person_of(claims, settings)

    @asynccontextmanager
    async def _calling(self) -> AsyncIterator[None]:
        from authlib.common.errors import AuthlibBaseError
        from httpx2 import HTTPError

        if self._waiting >= _MAX_WAITING:
            raise UnavailableError("too many sign-ins are waiting; try again shortly")
        self._waiting += 1
        try:
            async with asyncio.timeout(_DEADLINE_SECONDS):
                yield
        except AuthlibBaseError as error:
            raise UnauthorizedError(f"the sign-in was not accepted: {error}") from None
        except (HTTPError, TimeoutError, ValueError) as error:
            log.warning("The identity provider gave no usable answer: %s", type(error).__name__)
            raise UnavailableError(
                "the identity provider gave no usable answer; try again, or sign in with a key"
            ) from None
        finally:
            self._waiting -= 1


def person_of(claims: Mapping[str, Any], settings: OidcSettings) -> Person:
    """The person with all that their groups allow together."""
    subject = str(claims["sub"])
    known_as = claims.get(settings.name_claim) or claims.get("email") or subject
    # Marked, so that nobody can take the name of a key.
    name = f"{printable(str(known_as))[:200]} (single sign-on)"
    claimed = claims.get(settings.groups_claim)
    groups = claimed if isinstance(claimed, list) else [claimed]
    grants = [grant for group, grant in (settings.groups or {}).items() if group in groups]
    if not grants:
        raise NoGroupError(name)
    viewing = [grant.wards for grant in grants if {"view", "admin"} & set(grant.scopes)]
    wards = {ward for own in viewing for ward in own} if all(viewing) else set()
    return Person(name, subject, {scope for grant in grants for scope in grant.scopes}, wards)


def _derived(purpose: str, secret: str) -> str:
    return hashlib.sha256(f"{purpose} {secret}".encode()).hexdigest()
