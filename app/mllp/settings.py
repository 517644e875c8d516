"""Where MLLP listens, and who may send to it."""

import ssl
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Annotated

from pydantic import Field, FilePath, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from models.errors import WardcastError

# The port that IANA lists for HL7.
STANDARD_PORT = 2575


class MllpSettings(BaseSettings):
    """The settings that begin with WARDCAST_MLLP_."""

    model_config = SettingsConfigDict(env_prefix="WARDCAST_MLLP_", env_ignore_empty=True)

    # Without it, MLLP is off. 0 takes any free port.
    port: int | None = Field(None, ge=0, le=65535)
    # By default, the API's.
    host: str | None = None
    senders: Annotated[tuple[IPv4Network | IPv6Network, ...], NoDecode] = ()
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    # Whose signature a sender's certificate must bear.
    tls_client_ca: FilePath | None = None

    @field_validator("senders", mode="before")
    @classmethod
    def _parse_senders(cls, senders: object) -> object:
        if not isinstance(senders, str):
            return senders
        try:
            networks = [ip_network(sender) for sender in senders.replace(",", " ").split()]
        except ValueError as error:
            raise ValueError(f"{error}; list them as in 10.1.2.3,10.4.0.0/24") from None
        if any(network.prefixlen == 0 for network in networks):
            raise ValueError("a /0 network lets anyone send; list the interface engine's addresses")
        return networks

    def allows(self, sender: str) -> bool:
        address = ip_address(sender)
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        return not self.senders or any(address in network for network in self.senders)

    def check(self, bound_to: str) -> None:
        """Refuse TLS files that do not load, and an address where anyone could send."""
        self.tls_context()
        if not (ip_address(bound_to).is_loopback or self.senders or self.tls_client_ca):
            raise WardcastError(
                f"MLLP has no keys, so on {bound_to} anyone could send results. Set"
                " WARDCAST_MLLP_SENDERS to the senders' addresses, or WARDCAST_MLLP_TLS_CLIENT_CA"
                " to require client certificates, or WARDCAST_MLLP_HOST to 127.0.0.1"
            )

    def tls_context(self) -> ssl.SSLContext | None:
        if not self.tls_cert:
            if self.tls_key or self.tls_client_ca:
                raise WardcastError("TLS for MLLP also needs WARDCAST_MLLP_TLS_CERT")
            return None
        # Unlike the default context, this trusts no public authority.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            # The empty password keeps OpenSSL from asking for one on the terminal.
            context.load_cert_chain(self.tls_cert, self.tls_key, password="")
            if self.tls_client_ca:
                context.load_verify_locations(self.tls_client_ca)
                context.verify_mode = ssl.CERT_REQUIRED
        except OSError as error:
            raise WardcastError(
                "WARDCAST_MLLP_TLS_CERT, _KEY and _CLIENT_CA must be readable PEM files, and the"
                f" key the certificate's own, with no password: {error.strerror}"
            ) from None
        return context
