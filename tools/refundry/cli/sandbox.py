"""`refundry sandbox`: somewhere to practise going live."""

import asyncio
from collections.abc import Coroutine
from functools import partial
from typing import Annotated, Any, TypeVar

import typer

from refundry.contracts.documents import BadInput

T = TypeVar("T")

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 for any that is free.")]
GivenKafka = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Use this Kafka, not a local one.")
]
GivenPostgres = Annotated[
    str | None, typer.Option(metavar="URL", help="Use this PostgreSQL, as its administrator.")
]


def run_sandbox(work: Coroutine[Any, Any, T]) -> T:
    """Runs a sandbox's coroutine. If the sandbox itself fails, it exits with status 3."""
    from refundry.sandbox.processes import SandboxError

    try:
        return asyncio.run(work)
    except SandboxError as error:
        typer.echo(f"The sandbox could not go on: {error}", err=True)
        raise typer.Exit(3) from None


def sandbox(
    simulators_only: Annotated[
        bool, typer.Option("--simulators-only", help="Start no Kafka and no PostgreSQL.")
    ] = False,
    host: Annotated[
        str, typer.Option(help="Where the simulators listen. Keep them off open networks.")
    ] = "127.0.0.1",
    zendesk_port: Port = 8091,
    shop_port: Port = 8092,
    kafka: GivenKafka = None,
    postgres: GivenPostgres = None,
) -> None:
    """Run Kafka, PostgreSQL, an empty simulated Zendesk and a shop, and say how to set up on them.

    \b
    The simulators' credentials never change:
      Zendesk  any client_id, with the client_secret sandbox-zendesk-secret
      Shop     the read_token sandbox-read-token, the write_token sandbox-write-token
      Agents   approver@homewares.example, owner@homewares.example

    The shop suits the retail preset, with orders #2001 to #2006. Zendesk's address, opened in a
    browser as localhost or 127.0.0.1, is a help desk on which to send a request.
    """
    from refundry.sandbox.standalone import run_standalone

    if not host.strip():
        raise BadInput("--host: must not be empty")
    if simulators_only and (kafka or postgres):
        raise BadInput("--simulators-only takes neither --kafka nor --postgres")
    run_sandbox(
        run_standalone(
            typer.echo,
            partial(typer.echo, err=True),
            host=host,
            zendesk_port=zendesk_port,
            shop_port=shop_port,
            simulators_only=simulators_only,
            brokers=kafka,
            admin_url=postgres,
        )
    )
