"""Receivers of alerts, on loopback. Each holds its port from the start, and refuses until `up`."""

import asyncio
import socket
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hl7.mllp import start_hl7_server
from standardwebhooks import Webhook

SECRET = f"whsec_{b64encode(bytes(range(32))).decode()}"


class WebhookReceiver(ThreadingHTTPServer):
    """`received` has the id and the alert of each request whose signature holds."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _WebhookHandler, bind_and_activate=False)
        self.server_bind()
        self.received, self.paths, self.status = [], [], 204
        url = f"http://127.0.0.1:{self.server_port}/alerts"
        self.settings = {"WARDCAST_WEBHOOK_URL": url, "WARDCAST_WEBHOOK_SECRET": SECRET}

    def up(self, stack):
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()
        stack.callback(self.shutdown)


class _WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        event = Webhook(SECRET).verify(body, dict(self.headers))
        self.server.paths.append(self.path)
        self.server.received.append((self.headers["webhook-id"], event["data"]))
        self.send_response(self.server.status)
        self.send_header("location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


class Hl7Receiver(socket.socket):
    """python-hl7's listener. `received` has each message, and `code` is that of its ACKs."""

    def __init__(self):
        super().__init__()
        self.bind(("127.0.0.1", 0))
        self.received, self.code = [], "AA"
        self.settings = {"WARDCAST_HL7_DESTINATION": f"127.0.0.1:{self.getsockname()[1]}"}

    def up(self, stack):
        stop = threading.Event()

        async def serve():
            copy = socket.fromfd(self.fileno(), self.family, self.type)
            async with await start_hl7_server(self._answer, sock=copy, encoding="utf-8"):
                await asyncio.to_thread(stop.wait)

        self.listen()
        thread = threading.Thread(target=lambda: asyncio.run(serve()))
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set)

    async def _answer(self, reader, writer):
        try:
            message = await reader.readmessage()
            self.received.append(message)
            writer.writemessage(message.create_ack(self.code))
            await writer.drain()
        finally:
            writer.close()
