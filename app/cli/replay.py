"""`wardcast replay`."""

import time
from contextlib import closing, suppress
from math import inf
from typing import Annotated

from typer import BadParameter, Option

from models.errors import WardcastError


def replay(
    port: Annotated[
        int | None, Option(min=1, max=65535, help="By default WARDCAST_MLLP_PORT, or 2575")
    ] = None,
    speed: Annotated[float, Option(help="How many times faster than life")] = 60,
    hours: Annotated[
        float | None, Option(min=0, help="Stop after this many of the hospital's hours")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same stays")] = 0,
) -> None:
    """Send a made-up hospital's feed to the MLLP listener on this machine, until Ctrl-C."""
    if not speed > 0:
        raise BadParameter("it must be more than 0", param_hint="--speed")
    from app.settings import load_settings, read_environment

    load_settings()

    from app.mllp.client import MllpClient
    from app.mllp.replay import Replay
    from app.mllp.settings import STANDARD_PORT, MllpSettings
    from models.synth.hospital import BEDS

    port = port or read_environment(MllpSettings).port or STANDARD_PORT
    try:
        client = MllpClient("127.0.0.1", port)
    except OSError:
        raise WardcastError(
            f"nothing listens for MLLP on 127.0.0.1:{port}; start a listener with"
            f" `WARDCAST_MLLP_PORT={port} wardcast serve`"
        ) from None
    feed = Replay(client, seed)
    try:
        with closing(client), suppress(KeyboardInterrupt):
            print(f"Sending made-up patients to port {port}. Ctrl-C stops.", flush=True)
            feed.fill_wards()
            print(f"{len(feed.hospital.patients)} are in {', '.join(BEDS)}", flush=True)
            for event in feed.run(speed, inf if hours is None else hours):
                if not event.values:
                    who = f"DEMO PATIENT {event.patient.number}"
                    print(
                        f"{time.strftime('%X')}  {event.kind:9}  {who:18} {event.bed.ward}",
                        flush=True,
                    )
    except OSError as error:
        raise WardcastError(
            f"the listener on port {port} did not answer ({error.strerror or error}); it must be"
            " Wardcast's MLLP port, with no TLS, and allow senders on 127.0.0.1"
        ) from None
    print(f"Sent {feed.sent:,} messages. The patients who are still in stay on the boards.")
