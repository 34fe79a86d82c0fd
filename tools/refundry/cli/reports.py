"""The auditor's reports: `audit scorecard`, `sample`, `close` and `serve`."""

import typer

app = typer.Typer()
