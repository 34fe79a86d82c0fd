"""Other people's programs, which check what is in `deploy/`."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def installed(program):
    return shutil.which(program) or pytest.skip(f"needs {program} on the PATH")


def output_of(program, *arguments, folder=ROOT):
    command = [installed(program), *arguments]
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout
