"""Verifies CDS Hooks tokens against the public keys that the operator configured."""

import asyncio
import time
from dataclasses import dataclass
from datetime import UTC, datetime

import orjson

from app.errors import UnauthorizedError
from app.formats.cds.settings import HookSettings
from app.store.credentials import keys, tokens
from app.store.credentials.callers import Caller, with_included
from app.store.database import Database
from app.store.tables import printable
from models.serialization import Json

_REQUIRED_CLAIMS = ["iss", "aud", "exp", "iat", "jti"]
_SKEW_SECONDS = 5
_MAX_HOURS = 24
# A used token is remembered this long past its expiry, since API hosts' clocks may differ.
_RETENTION_SECONDS = 600


def is_token(credential: bytes) -> bool:
    return credential.count(b".") == 2 and credential.lstrip().startswith(b"ey")


@dataclass(frozen=True)
class CdsTokenVerifier:
    """Accepts each signed token once. It never fetches a key."""

    settings: HookSettings
    database: Database

    async def identify(self, token: bytes, path: str) -> Caller:
        return await asyncio.to_thread(self._identify, token, self.settings.url + path)

    def _identify(self, token: bytes, audience: str) -> Caller:
        import jwt

        try:
            claims = self._verify(token, audience)
        except jwt.InvalidAudienceError:
            raise UnauthorizedError(f"the token's audience must be {audience}") from None
        except jwt.PyJWTError as error:
            raise UnauthorizedError(f"the token is not valid: {str(error)!a}") from None
        expiry = int(claims["exp"])
        if expiry > time.time() + _MAX_HOURS * 3600:
            raise UnauthorizedError(f"a token must expire within {_MAX_HOURS} hours")
        token_id = orjson.dumps([claims["iss"], ascii(claims["jti"])])
        kept_until = datetime.fromtimestamp(expiry + _RETENTION_SECONDS, UTC)
        with self.database.write(tokens.TOKENS_LOCK) as connection:
            if not tokens.mark_used(connection, keys.digest(token_id), kept_until):
                raise UnauthorizedError("the token has been used; sign a new one for each call")
        return Caller(printable(claims["iss"]), with_included([self.settings.scope]))

    def _verify(self, token: bytes, audience: str) -> Json:
        import jwt

        unverified = jwt.decode_complete(token, options={"verify_signature": False})
        issuer, key_id = str(unverified["payload"].get("iss")), str(unverified["header"].get("kid"))
        key = self.settings.issuers.get(issuer, {}).get(key_id)
        if key is None:
            raise UnauthorizedError("the token's iss and kid name no key in WARDCAST_CDS_ISSUERS")
        # An EHR whose clock is ahead is not refused for that: expiry and replay bound a token.
        return jwt.decode(
            token,
            key.key,
            key.algorithms,
            {"require": _REQUIRED_CLAIMS, "verify_iat": False},
            audience=audience,
            issuer=issuer,
            leeway=_SKEW_SECONDS,
        )
