"""Messages of a hospital's feed, and python-hl7 as the client that sends them."""

import socket
import time
from datetime import UTC, datetime
from itertools import count

import hl7
from hl7.client import MLLPClient

from tests.feeds import obr, obx, segment

_NOW, _numbers = time.time(), count(100_001)


def new_number():
    return str(next(_numbers))


def ago(minutes):
    return f"{datetime.fromtimestamp(_NOW - 60 * minutes, UTC):%Y%m%d%H%M%S}+0000"


def feed_message(kind, patient, visit, *segments, minutes=0, born="19550615", mode="P"):
    """A message with a control id of its own. With no visit number it has no PV1."""
    header = f"MSH|^~\\&|LAB|H|WARDCAST|W|{ago(minutes)}||{kind}|{new_number()}|{mode}|2.5.1"
    pid = f"PID|1||{patient}^^^H^MR||PLACEHOLDER^NAME||{born}|F"
    pv1 = [segment("PV1", {1: 1, 2: "I", 3: "7A^1^1", 19: visit})] if visit else []
    return "\r".join([header, pid, *pv1, *segments]) + "\r"


def admission(patient, visit):
    return feed_message("ADT^A01", patient, visit, minutes=600)


def potassium(patient, visit, value=6.9, minutes=5, more=(), **options):
    results = obr(ago(minutes)), obx(value=value), *more
    return feed_message("ORU^R01", patient, visit, *results, minutes=minutes, **options)


def framed(message):
    return b"\x0b" + (message.encode() if isinstance(message, str) else message) + b"\x1c\r"


def parse_ack(content):
    return hl7.parse(content.strip(b"\x0b\x1c\r").decode())


def code_of(content):
    return parse_ack(content)["MSA.F1"]


def mllp_port(server):
    return int(server.process.await_output(r"MLLP is on \S+:(\d+)")[1])


def send(port, *messages):
    """The code of each message's ACK."""
    with MLLPClient("127.0.0.1", port) as client:
        client.socket.settimeout(60)
        return [code_of(client.send_message(message)) for message in messages]


def connect(port):
    return socket.create_connection(("127.0.0.1", port), 60)


def read_acks(connection, number):
    received = b""
    while received.count(b"\x1c\r") < number:
        chunk = connection.recv(65536)
        assert chunk, "the connection was closed"
        received += chunk
    return [parse_ack(ack) for ack in received.split(b"\x1c\r")[:-1]]


def is_closed(connection):
    try:
        return connection.recv(65536) == b""
    except ConnectionError:
        return True
