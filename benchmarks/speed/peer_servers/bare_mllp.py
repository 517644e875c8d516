"""python-hl7's listener, which parses each message and acknowledges it, and stores nothing."""

import asyncio
import sys
from contextlib import closing, suppress

import uvloop
from hl7.mllp import HL7StreamReader, HL7StreamWriter, start_hl7_server


async def acknowledge(reader: HL7StreamReader, writer: HL7StreamWriter) -> None:
    with closing(writer), suppress(asyncio.IncompleteReadError):
        while True:
            writer.writemessage((await reader.readmessage()).create_ack())
            await writer.drain()


async def main(port: int) -> None:
    async with await start_hl7_server(acknowledge, "127.0.0.1", port, encoding="utf-8") as server:
        await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1])))
