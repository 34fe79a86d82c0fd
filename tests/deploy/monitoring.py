"""The alerts and dashboard queries in `deploy/monitoring`."""

import json

import yaml

from tests.deploy.programs import ROOT

_FOLDER = ROOT / "deploy/monitoring"

ALERTS = yaml.safe_load((_FOLDER / "alerts.yml").read_text())["groups"][0]["rules"]
PANEL_QUERIES = [
    target["expr"]
    for panel in json.loads((_FOLDER / "dashboard.json").read_text())["panels"]
    for target in panel["targets"]
]
