"""`oidc-provider-mock` on a free port of loopback, which it prints. It ignores PKCE."""

import os
import threading
from importlib.metadata import version

from authlib.oauth2 import OAuth2Request
from oidc_provider_mock import _app, run_server_in_thread


def adapt_to_authlib():
    """The mock's last release for Python 3.11 uses names that Authlib 1.10 does not have."""

    def config(grant):
        return grant.get_jwt_config(None)

    OAuth2Request.redirect_uri = property(lambda request: request.payload.redirect_uri)
    OAuth2Request.data = property(lambda request: request.payload.data)
    _app.OpenIDCode.get_client_claims = lambda grant, _: {"iss": config(grant)["iss"]}
    _app.OpenIDCode.resolve_client_private_key = lambda grant, _: config(grant)["key"]


if __name__ == "__main__":
    if version("oidc-provider-mock").startswith("0.3."):
        adapt_to_authlib()
    os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"
    with run_server_in_thread(require_nonce=True) as server:
        print("port", server.server_port, flush=True)
        threading.Event().wait()
