"""Runs the `refundry` command in this process."""

from typer.testing import CliRunner

from refundry.cli.main import app


def refundry(*arguments):
    """Runs a command and returns its result. `BadInput` is raised, as it is to `main`."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
