import yaml

from tests.deploy.programs import DEPLOY, output

FOLDER = DEPLOY / "prometheus"
GROUPS = yaml.safe_load((FOLDER / "alerts.yml").read_text())["groups"]
ALERTS = {rule["alert"]: rule for group in GROUPS for rule in group["rules"] if "alert" in rule}


def test_promtool_accepts_the_rules_and_the_configuration():
    found = f"SUCCESS: {sum(len(group['rules']) for group in GROUPS)} rules found"
    assert found in output("promtool", "check", "rules", FOLDER / "alerts.yml")
    assert found in output("promtool", "check", "config", FOLDER / "prometheus.yml")


def test_alerts_fire_on_trouble_and_not_on_healthy_series():
    assert "SUCCESS" in output("promtool", "test", "rules", FOLDER / "alerts.test.yml")


def test_every_alert_has_a_case_in_which_it_fires():
    tests = yaml.safe_load((FOLDER / "alerts.test.yml").read_text())["tests"]
    cases = [case for test in tests for case in test.get("alert_rule_test", [])]
    assert {case["alertname"] for case in cases if case["exp_alerts"]} == set(ALERTS)


def test_every_alert_points_to_its_runbook():
    for name, alert in ALERTS.items():
        assert alert["annotations"]["runbook"] == f"docs/operations.md#{name.lower()}"
