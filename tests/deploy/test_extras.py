"""The libraries that pyproject.toml lists, against those that the source imports."""

import ast
import importlib.metadata
import importlib.util
import re
import sys
import tomllib
from pathlib import Path

import grimp
import pytest

from refundry.cli import main
from refundry.contracts.topics import SERVICES
from tests.deploy.programs import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
# Libraries that the source never imports, by the module that loads each if it is installed.
LOADED_BY = {
    "aiokafka": {"cramjam"},
    "fpdf": {"uharfbuzz"},
    "openpyxl": {"defusedxml"},
    "uvicorn": {"httptools"},
    "zoneinfo": {"tzdata"},
}
# Modules whose library is listed under another name than the one that installs them.
LISTED_AS = {
    "opentelemetry": {"opentelemetry-exporter-otlp-proto-http", "opentelemetry-sdk"},
    "pydantic_core": {"pydantic"},
    "starlette": {"fastapi"},
}


def names(requirements):
    return {re.match(r"[\w-]+", text)[0].lower().replace("_", "-") for text in requirements}


@pytest.fixture(scope="module")
def graph():
    """Every import, including those inside functions, which only some settings reach."""
    return grimp.build_graph(
        "refundry",
        include_external_packages=True,
        exclude_type_checking_imports=True,
        cache_dir=None,
    )


@pytest.fixture(scope="module")
def libraries_of():
    installed_by = importlib.metadata.packages_distributions()

    def libraries_of(modules):
        found = set()
        for module in {name.partition(".")[0] for name in modules} - {"refundry"}:
            found |= LOADED_BY.get(module, set())
            if module not in sys.stdlib_module_names:
                found |= LISTED_AS.get(module) or names(installed_by[module])
        return found

    return libraries_of


def imported_by_command_module(graph, module, command):
    """A command imports its own needs inside its function, so other commands' do not count."""
    tree = ast.parse(Path(importlib.util.find_spec(module).origin).read_text())
    lines = set()
    for node in tree.body:
        runs = module == main.__name__ and getattr(node, "name", None) in (command, "main")
        if runs or not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            lines.update(range(node.lineno, node.end_lineno + 1))
    return {
        imported
        for imported in graph.find_modules_directly_imported_by(module)
        for detail in graph.get_import_details(importer=module, imported=imported)
        if detail["line_number"] in lines
    }


def reachable(graph, command, *modules):
    found, waiting = set(), {main.__name__, *modules}
    while waiting:
        found.add(module := waiting.pop())
        if module.startswith("refundry.cli."):
            waiting |= imported_by_command_module(graph, module, command)
        else:
            waiting |= graph.find_modules_directly_imported_by(module)
        waiting |= {module.rpartition(".")[0]} & graph.modules
        waiting -= found
    return found


def test_a_plain_install_has_every_library_that_is_imported_and_no_other(graph, libraries_of):
    assert names(PROJECT["dependencies"]) == libraries_of(graph.modules)


@pytest.mark.parametrize("service", SERVICES)
def test_a_services_extras_have_every_library_that_it_can_import_and_no_other(
    graph, libraries_of, service
):
    needed = libraries_of(reachable(graph, "run", f"refundry.{service}.service"))
    assert names(EXTRAS["runtime"] + EXTRAS[service]) == needed


def test_any_services_image_can_migrate(graph, libraries_of):
    needed = libraries_of(reachable(graph, "migrate"))
    assert {"asyncpg", "aiokafka"} <= needed <= names(EXTRAS["runtime"])


def test_every_library_is_pinned():
    pinned = re.findall(r"(?m)^\S+(?===)", (ROOT / "constraints.txt").read_text())
    assert names(PROJECT["dependencies"] + EXTRAS["dev"]) <= names(pinned)


def test_a_command_that_an_image_lacks_a_library_for_says_so(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    monkeypatch.setattr(sys, "argv", ["refundry", "fetch-model"])
    with pytest.raises(SystemExit) as stopped:
        main.main()
    assert stopped.value.code == 2
    assert "huggingface_hub is not installed" in capsys.readouterr().err
