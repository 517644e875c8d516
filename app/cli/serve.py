"""`wardcast serve` and `wardcast worker`."""

from contextlib import nullcontext
from typing import Annotated

from typer import Option

from app.cli.arguments import actor, open_installation


def serve(
    host: Annotated[str | None, Option(help="By default WARDCAST_HOST, or 127.0.0.1")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port")] = 8000,
    workers: Annotated[int, Option(min=1, help="How many API processes")] = 1,
    worker: Annotated[bool, Option(help="Whether to run a worker too")] = True,
) -> None:
    """Run the API, the console and, by default, one worker."""
    with open_installation() as (settings, database):
        from app.auth.oidc_settings import OidcSettings
        from app.first_run import bootstrap_admin_key, sign_in_code, welcome_message
        from app.formats.cds.settings import HookSettings
        from app.server import listen, listen_for_mllp, run, supervised_worker
        from app.settings import read_environment

        # Checked here, so that a bad setting gives a message and does not crash an API process.
        read_environment(HookSettings)
        read_environment(OidcSettings)
        listener = listen(host or settings.host, port)
        if mllp := listen_for_mllp(host or settings.host):
            print("MLLP is on {}:{}".format(*mllp.getsockname()))
        key, code = bootstrap_admin_key(settings, database), sign_in_code(database, actor())
        print(welcome_message(listener.getsockname(), key, code), flush=True)
        if not worker and (settings.destinations or settings.encounter_days):
            print(
                "Delivery and hourly expiry need `wardcast worker`, with the same settings.",
                flush=True,
            )
    with supervised_worker() if worker else nullcontext():
        run(settings, listener, mllp, workers)


def worker() -> None:
    """Run jobs, deliver alerts and keep the schedules, on any machine that reaches the database."""
    from app.logs import start_logging
    from app.processes import lower_priority

    lower_priority()
    start_logging()
    with open_installation() as (settings, _):
        from app.jobs.worker import work
    work(settings)
