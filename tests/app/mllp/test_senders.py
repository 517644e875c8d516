"""Who may send over MLLP."""

import socket
import ssl
import subprocess

import pytest

from tests.installation import Installation
from tests.mllp import admission, connect, framed, is_closed, mllp_port, read_acks


def certificate(folder, name):
    """The files of a certificate that signs itself, and of its key."""
    files = folder / f"{name}.crt", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-nodes", "-subj", f"/CN={name}", "-newkey", "ec"]
    command += ["-pkeyopt", "ec_paramgen_curve:P-256", "-out", files[0], "-keyout", files[1]]
    subprocess.run(command, check=True, capture_output=True)
    return files


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"WARDCAST_HOST": "0.0.0.0"}, "WARDCAST_MLLP_TLS_CLIENT_CA"),
        ({"WARDCAST_MLLP_SENDERS": "0.0.0.0/0"}, "lets anyone send"),
        ({"WARDCAST_MLLP_SENDERS": "engine"}, "WARDCAST_MLLP_SENDERS"),
        ({"WARDCAST_MLLP_TLS_CLIENT_CA": __file__}, "WARDCAST_MLLP_TLS_CERT"),
        ({"WARDCAST_MLLP_TLS_CERT": __file__}, "PEM"),
    ],
)
def test_the_service_does_not_start_with_an_unsafe_or_broken_listener(tmp_path, settings, named):
    with Installation(tmp_path, WARDCAST_MLLP_PORT="0", **settings) as installation:
        assert named in installation.run("serve", "--port", 0, fails=True).stderr


def test_mllp_is_off_by_default(server):
    assert "MLLP" not in server.process.output


def test_only_a_listed_sender_with_a_trusted_certificate_is_heard(tmp_path):
    own, engine, other = (certificate(tmp_path, name) for name in ("wardcast", "engine", "other"))
    settings = {"TLS_CERT": own[0], "TLS_KEY": own[1], "TLS_CLIENT_CA": engine[0], "PORT": 0}
    settings["SENDERS"] = "127.0.0.1, 127.0.1.0/24"

    def code(files):
        context = ssl.create_default_context(cafile=own[0])
        if files:
            context.load_cert_chain(*files)
        try:
            with context.wrap_socket(connect(port), server_hostname="wardcast") as secure:
                secure.sendall(framed(admission("P1", "V1")))
                return read_acks(secure, 1)[0]["MSA.F1"]
        except (OSError, AssertionError):
            return None

    environment = {f"WARDCAST_MLLP_{name}": str(value) for name, value in settings.items()}
    with Installation(tmp_path, **environment) as installation:
        server = installation.serve("--no-worker")
        port = mllp_port(server)

        assert [code(files) for files in (None, other)] == [None, None]
        assert server.client.get("/encounters/V1").status_code == 404
        assert code(engine) == "AA"
        with socket.create_connection(("127.0.0.1", port), 5, ("127.0.0.2", 0)) as unlisted:
            assert is_closed(unlisted)
        assert "127.0.0.2 was refused" in installation.logs
