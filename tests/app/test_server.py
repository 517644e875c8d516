import socket

import pytest

from tests.installation import eventually, is_running


@pytest.mark.parametrize("workers", [1, 2])
def test_killing_the_supervisor_ends_its_children_and_frees_the_port(installation, workers):
    server = installation.serve("--workers", workers)
    server.process.await_output("waiting for jobs")
    children = server.process.children

    server.process.popen.kill()

    assert children
    eventually(lambda: not any(map(is_running, children)), 30)
    socket.create_server((server.client.base_url.host, server.client.base_url.port)).close()
