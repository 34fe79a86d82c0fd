"""`refundry doctor`: one line for each thing that a deployment depends on."""

import asyncio
import contextlib
import json
import logging
import sys
from collections import Counter
from dataclasses import asdict

import typer

from refundry.cli.options import DEFAULT_CONFIG, AsJson, Config

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red", "skip": None}


def doctor(config: Config = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Check Kafka, PostgreSQL, Zendesk, shop, gateway, model, policy and keys. It only reads.

    Exits with 1 if any check fails.
    """
    from refundry.admin.doctor.checks import run_checks

    # It would report, in its own words, the failures that are about to be explained.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    # Connectors log as they would in a service, and that must not mix with the report.
    with contextlib.redirect_stdout(sys.stderr):
        findings = asyncio.run(run_checks(config))
    counts = Counter(finding.status for finding in findings)
    width = max(len(finding.check) for finding in findings)
    for finding in findings:
        if as_json:
            typer.echo(json.dumps(asdict(finding)))
        else:
            status = typer.style(f"{finding.status:<4}", fg=_COLOURS[finding.status])
            mend = f" -> {finding.mend}" if finding.mend else ""
            typer.echo(f"{status}  {finding.check:<{width}}  {finding.detail}{mend}")
    if not as_json:
        typer.echo(f"Passed: {counts['ok']}. Warnings: {counts['warn']}. Failed: {counts['fail']}.")
    raise typer.Exit(1 if counts["fail"] else 0)
