"""The alert rules and the dashboard. `test_compose.py` holds them to the real metrics."""

import re

import yaml

from tests.deploy.monitoring import ALERTS, PANEL_QUERIES
from tests.deploy.programs import ROOT, output_of

NAMES = sorted(rule["alert"] for rule in ALERTS)


def test_each_alert_fires_when_it_should_and_not_otherwise():
    output_of("promtool", "test", "rules", "tests/deploy/alerts.test.yml")
    cases = yaml.safe_load((ROOT / "tests/deploy/alerts.test.yml").read_text())["tests"]
    fired = {t["alertname"] for case in cases for t in case["alert_rule_test"] if t["exp_alerts"]}
    assert sorted(fired) == NAMES


def test_the_runbook_has_an_entry_for_each_alert_and_no_other():
    assert sorted(re.findall(r"(?m)^## (.*)", (ROOT / "docs/runbook.md").read_text())) == NAMES


def test_prometheus_accepts_the_dashboards_queries(tmp_path):
    rules = [{"record": f"panel{n}", "expr": query} for n, query in enumerate(PANEL_QUERIES)]
    (file := tmp_path / "rules.yml").write_text(
        yaml.dump({"groups": [{"name": "a", "rules": rules}]})
    )
    assert f"{len(rules)} rules found" in output_of("promtool", "check", "rules", file)
