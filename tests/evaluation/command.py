"""Runs the `refundry` command in this process."""

from typer.testing import CliRunner

from refundry.cli.main import app


def refundry(*arguments):
    """`BadInput` is raised, as it is to `main`."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
