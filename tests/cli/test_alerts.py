"""When each alert fires, by promtool. tests/node/test_monitoring.py holds them to real metrics."""

import json

import pytest

from tests.support.prometheus import ALERTS, alerts, panel_targets, promtool

# A series has a value for each minute: "1x9" is ten of them, "0+2x9" rises, and "_" is none.
ALWAYS, NEVER = "1x120", "0x120"
LEADER, OPERATOR = 'berth_scheduler_leader{instance="a"}', 'berth_operator_leader{instance="a"}'
HEALTHY = {
    LEADER: ALWAYS,
    OPERATOR: ALWAYS,
    'berth_scheduler_leader{instance="b"}': NEVER,
    'berth_operator_leader{instance="b"}': NEVER,
}


def state(name, resource="pods"):
    return f'berth_api_resource_state{{resource="{resource}",state="{name}"}}'


def binds(bound, refused):
    series = 'berth_scheduler_binds_total{{result="{}"}}'.format
    return {series("bound"): bound, series("refused"): refused, series("unknown"): NEVER}


def queue(held, asked, resource="nvidia.com/gpu", waited="0+60x120"):
    figures = {"held": held, "asked": asked, "guaranteed": 8}
    labels = f'{{queue="root.a",resource="{resource}"}}'
    series = {f"berth_queue_{name}{labels}": f"{amount}x120" for name, amount in figures.items()}
    return series | {'berth_queue_oldest_wait_seconds{queue="root.a"}': waited}


def stage(name):
    return f'berth_gpu_stage_failing{{node="n",vendor="amd",stage="{name}"}}'


def card(name, instance="agent"):
    return f'berth_gpu_state{{node="n",uuid="GPU-1",state="{name}",instance="{instance}"}}'


def fleet(reason, kind="GPUFleet", namespace=""):
    return f'berth_fleet_reason{{kind="{kind}",namespace="{namespace}",name="f",reason="{reason}"}}'


# The minute at which it begins to fire, its labels, and the series.
FIRING = {
    "BerthSchedulerDown": [
        (5, {}, {LEADER: NEVER}),
        (7, {}, {LEADER: "1 1 stale", 'berth_scheduler_leader{instance="b"}': "0 0 stale"}),
    ],
    "BerthSchedulerCannotRead": [
        (10, {"resource": "nodes"}, {state("forbidden", "nodes"): ALWAYS}),
        (10, {"resource": "pods"}, {state("loading"): "1x4 0x99", state("failing"): "0x4 1x99"}),
    ],
    "BerthBindsFailing": [(11, {}, binds("7x120", "0+6x120"))],
    "BerthQueueFileBad": [
        (5, {"effect": effect}, {f'berth_queue_file_bad{{effect="{effect}"}}': ALWAYS})
        for effect in ("blocking", "refused")
    ],
    "BerthGuaranteeNotMet": [(61, {"queue": "root.a"}, queue(held=6, asked=2))],
    "BerthGPUsNotOffered": [
        (
            15,
            {"node": "n", "vendor": "amd"},
            {stage("library"): "1x7 0x99", stage("runtime"): "0x7 1x99"},
        )
    ],
    "BerthGPUWithdrawn": [
        (15, {"node": "n", "uuid": "GPU-1"}, {card(name): ALWAYS, card(name, "exporter"): ALWAYS})
        for name in ("faulty", "quarantined")
    ],
    "BerthOperatorDown": [(15, {}, {OPERATOR: NEVER})],
    "BerthFleetStuck": [
        (10, {"kind": "GPUFleet", "name": "f"}, {fleet("Stalled"): ALWAYS}),
        (
            10,
            {"kind": "DeviceConfig", "namespace": "amd", "name": "f"},
            {fleet("ApplyFailed", "DeviceConfig", "amd"): ALWAYS},
        ),
    ],
}

# What looks like each, and is no trouble.
QUIET = {
    "BerthSchedulerDown": [
        {LEADER: "1x9 stale", 'berth_scheduler_leader{instance="b"}': "0x11 1x120"}
    ],
    "BerthSchedulerCannotRead": [
        {state("absent"): ALWAYS, state("forbidden"): NEVER},
        {state("loading"): "1x3 0x120"},
    ],
    "BerthBindsFailing": [
        binds("0+1x120", "0+6x120"),
        binds(NEVER, "0 0 9x120"),
        binds("50x9 0x120", "9x9 0x120"),  # a restart
    ],
    "BerthQueueFileBad": [{'berth_queue_file_bad{effect="refused"}': "1 1 0x120"}],
    "BerthGuaranteeNotMet": [
        queue(held=6, asked=4),
        queue(held=6, asked=0),
        queue(held=6, asked=2, resource="cpu"),
        queue(held=6, asked=2, waited="600x120"),
    ],
    "BerthGPUsNotOffered": [{stage("kernel-module"): "1x9 0x120"}],
    "BerthGPUWithdrawn": [{card("cordoned"): ALWAYS}, {card("faulty"): "1x5 0x120"}],
    "BerthOperatorDown": [{OPERATOR: "1 0 0 1x120"}],
    "BerthFleetStuck": [{fleet(reason): ALWAYS} for reason in ("Progressing", "GPUsNotReady")],
}


@pytest.fixture
def check(tmp_path):
    def run_test(series, **expectations):
        given = [{"series": name, "values": values} for name, values in (HEALTHY | series).items()]
        test = {"interval": "1m", "input_series": given, **expectations}
        (tmp_path / "test").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [test]}))
        status, said = promtool("test", "rules", tmp_path / "test")
        assert status == 0, said

    return run_test


def fired_by(minute, *label_sets):
    """That just these alerts have fired up to then."""
    firing = 'last_over_time(ALERTS{alertstate="firing"}[3h])'
    texts = (",".join(f'{k}="{v}"' for k, v in labels.items()) for labels in label_sets)
    return {
        "expr": f"sum without (alertstate, severity) ({firing})",
        "eval_time": f"{minute}m",
        "exp_samples": [{"labels": f"{{{text}}}", "value": 1} for text in texts],
    }


def test_promtool_accepts_the_rules():
    status, said = promtool("check", "rules", ALERTS)
    assert status == 0 and f"{len(FIRING)} rules found" in said, said


@pytest.mark.parametrize("name", alerts())
def test_it_fires_alone_and_on_time(check, name):
    for minute, labels, series in FIRING[name]:
        expected = [fired_by(minute - 1), fired_by(minute, {"alertname": name, **labels})]
        check(series, promql_expr_test=expected)


@pytest.mark.parametrize("name", alerts())
def test_it_stays_quiet(check, name):
    for series in QUIET[name]:
        check(series, promql_expr_test=[fired_by(120)])


@pytest.mark.parametrize(
    ("name", "case", "summary", "description"),
    [
        ("BerthQueueFileBad", 0, "", "No pod is placed. Run `berth queues` for the line."),
        (
            "BerthFleetStuck",
            1,
            "The DeviceConfig f will not become ready by itself.",
            "Run `kubectl describe DeviceConfig f -n amd` for the nodes and the cause.",
        ),
    ],
)
def test_what_it_says(check, name, case, summary, description):
    minute, labels, series = FIRING[name][case]
    rule = alerts()[name]
    texts = {"summary": summary or rule["annotations"]["summary"], "description": description}
    alert = {"exp_labels": labels | rule["labels"], "exp_annotations": texts}
    expected = {"eval_time": f"{minute}m", "alertname": name, "exp_alerts": [alert]}
    check(series, alert_rule_test=[expected])


def test_every_query_of_the_dashboard_parses(tmp_path):
    rules = [{"record": f"q{i}", "expr": each["expr"]} for i, each in enumerate(panel_targets())]
    (tmp_path / "rules").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    status, said = promtool("check", "rules", tmp_path / "rules")
    assert rules and status == 0, said
