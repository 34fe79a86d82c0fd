"""`refundry ops`: an operator's commands. Each is recorded with their name and a reason code."""

import asyncio
import os
import uuid
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from refundry.cli.options import AsJson
from refundry.contracts.codes import Operation, OperationReason
from refundry.contracts.documents import BadInput, explained

if TYPE_CHECKING:
    from refundry.contracts.operations import OperationAnswered

app = typer.Typer(
    help="Operate a running deployment. Put your token in REFUNDRY_OPERATOR_TOKEN.",
    no_args_is_help=True,
)

_LOCAL_INTAKE = "http://127.0.0.1:8080"
_PATIENCE = timedelta(seconds=30)

Shop = Annotated[str, typer.Option(envvar="REFUNDRY_SHOP", help="Its name in the settings.")]
Reason = Annotated[OperationReason, typer.Option(help="Why, for the auditors.")]
Url = Annotated[str, typer.Option(envvar="REFUNDRY_INTAKE_URL", help="Intake's address.")]


@app.command()
def pause(shop: Shop, reason: Reason, url: Url = _LOCAL_INTAKE, as_json: AsJson = False) -> None:
    """Stop the shop's payouts, including those not yet sent. Conversations go on."""
    _operate(url, as_json, operation=Operation.PAUSE, shop=shop, reason=reason)


@app.command()
def resume(shop: Shop, reason: Reason, url: Url = _LOCAL_INTAKE, as_json: AsJson = False) -> None:
    """Lift a pause. The cases that it held are decided again, oldest first."""
    _operate(url, as_json, operation=Operation.RESUME, shop=shop, reason=reason)


@app.command()
def reset_order(
    order: Annotated[str, typer.Argument(help="The order's number, as the shop writes it.")],
    shop: Shop,
    reason: Reason,
    url: Url = _LOCAL_INTAKE,
    as_json: AsJson = False,
) -> None:
    """Stop counting an order's earlier refunds against its order limit."""
    _operate(url, as_json, operation=Operation.RESET_ORDER, shop=shop, reason=reason, order=order)


@app.command()
def show(
    shop: Shop,
    order: Annotated[str | None, typer.Option(help="Also list this order's cases.")] = None,
    ticket: Annotated[int | None, typer.Option(help="Also list this ticket's case.")] = None,
    reason: Reason = OperationReason.ROUTINE_CHECK,
    url: Url = _LOCAL_INTAKE,
    as_json: AsJson = False,
) -> None:
    """Show the pause, today's use of the limit, and the review queue's length."""
    about = {"order": order, "ticket_id": ticket}
    _operate(url, as_json, operation=Operation.SHOW, shop=shop, reason=reason, **about)


def _operate(url: str, as_json: bool, **details: Any) -> None:
    from refundry.admin.operate import operate
    from refundry.intake.operations import OperationRequest

    # Not an option: a token on the command line would show in the list of processes.
    token = os.environ.get("REFUNDRY_OPERATOR_TOKEN", "").strip()
    if not token or not token.isascii():
        raise BadInput("Set REFUNDRY_OPERATOR_TOKEN to your operator's token.")
    if not url.startswith(("http://", "https://")):
        raise BadInput("--url: must start with http:// or https://")
    with explained("refundry ops"):
        request = OperationRequest(operation_id=uuid.uuid4().hex, **details)
    receipt = asyncio.run(operate(url, token, request, _PATIENCE))
    if as_json:
        typer.echo(receipt.model_dump_json())
        return
    if request.operation is not Operation.SHOW:
        typer.echo("Done." if receipt.changed else "Recorded, but it was so already.")
    _describe(request.shop, receipt)
    if (request.order or request.ticket_id) and not receipt.cases:
        typer.echo("Refundry has no case for that order or ticket.")


def _describe(shop: str, receipt: "OperationAnswered") -> None:
    payouts = "running"
    if pause := receipt.pause:
        by = pause.operator or "Refundry"
        payouts = f"paused by {by} ({pause.reason}) since {pause.since:%Y-%m-%d %H:%M} UTC"
    typer.echo(f"Shop       {shop}, policy {receipt.policy_version}")
    typer.echo(f"Payouts    {payouts}")
    for use in receipt.today:
        limit = "no limit set" if use.limit is None else use.limit
        typer.echo(f"Today      {use.used} of {limit}")
    typer.echo(f"In review  {receipt.in_review}")
    for case in receipt.cases:
        details = [case.order, case.state, *case.reasons, case.rule, case.paid]
        typer.echo(f"Ticket     {case.ticket_id}: {', '.join(str(d) for d in details if d)}")
