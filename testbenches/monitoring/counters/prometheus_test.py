"""Prometheus' own promtool reads the exports, and runs the example alerts on simulated faults."""

import json
import re
import subprocess
import unittest
from collections import defaultdict
from pathlib import Path

from results import ResultTest, fault, nvlsim

RULES = Path(__file__).resolve().parents[3] / "traces/nvlink-alerts.yml"
TWENTY_MINUTES = "--duration 1200s --sample-every 60s"
# As dcgm_fields.h of DCGM 4.6.0 has them.
RENAMED_FIELDS = {
    "_ERROR_DL_CRC": "_CRC_ERROR_TOTAL",
    "_ERROR_DL_REPLAY": "_REPLAY_TOTAL",
    "_ERROR_DL_RECOVERY": "_RECOVERY_TOTAL",
    "_COUNT_EFFECTIVE_ERRORS": "_EFFECTIVE_ERROR_TOTAL",
    "_COUNT_LINK_RECOVERY_EVENTS": "_RECOVERY_EVENT_TOTAL",
    "_PLR_XMIT_RETRY_EVENTS": "_PLR_TX_RETRY_EVENT_TOTAL",
    "_LINK_FLIT_ERRORS": "_LINK_FLIT_ERROR_TOTAL",
    "_BANDWIDTH_TOTAL": "_THROUGHPUT_TOTAL",
    "_XID_ERRORS": "_XID_ERROR",
}


def promtool(*arguments: str | Path, text: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["promtool", *arguments],
        input=text,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


class Exports(ResultTest):
    def test_the_exporters_page_parses_and_earns_only_the_remarks_on_dcgms_own_names(self) -> None:
        for system in ("dgx2", "hgx-h100", "hgx-b200"):
            result = self.simulate(f"traffic uniform --system {system} --duration 2us")
            page = nvlsim(f"counters export {result} --format exporter")
            checked = promtool("check", "metrics", text=page)
            self.assertEqual(checked.returncode, 3, "1 is a parse error, and 3 a matter of style")
            remarks = {line.split(" ", 1)[1] for line in checked.stdout.splitlines()}
            self.assertEqual(
                remarks,
                {
                    'counter metrics should have "_total" suffix',
                    "label names should be written in 'snake_case' not 'camelCase'",
                },
            )
            self.assertEqual(promtool("check", "metrics", text=page.replace('"0"', "0", 1)).returncode, 1)

    def test_the_time_series_goes_into_a_database_whole(self) -> None:
        result = self.simulate(f"traffic idle --system hgx-a100 {TWENTY_MINUTES}")
        series = self.folder / "series.txt"
        series.write_text(nvlsim(f"counters export {result} --format openmetrics --epoch 1800000000"))
        loaded = promtool("tsdb", "create-blocks-from", "openmetrics", series, self.folder / "blocks")
        self.assertEqual(loaded.returncode, 0, loaded.stdout)
        stored = sum(
            json.loads(block.read_text())["stats"]["numSamples"]
            for block in self.folder.glob("blocks/*/meta.json")
        )
        self.assertEqual(stored, sum(not line.startswith("#") for line in series.read_text().splitlines()))


class Alerts(ResultTest):
    def outcome(
        self, run: str, firing: dict[str, int], fields: str = "", spellings: dict[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Expects each alert to have fired for that many series at some time, and no other ever."""
        page = nvlsim(f"counters export {self.simulate(run)} --format openmetrics")
        values: dict[str, dict[int, str]] = defaultdict(dict)
        for line in page.splitlines():
            if not line.startswith("#") and re.search(fields, line):
                series, value, seconds = line.rsplit(" ", 2)
                for old, new in (spellings or {}).items():
                    series = series.replace(old, new)
                values[series][int(float(seconds)) // 60] = value
        expectation = {
            "expr": 'count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[1h]))',
            "eval_time": "20m",
            "exp_samples": [
                {"labels": f'{{alertname="{name}"}}', "value": count} for name, count in firing.items()
            ],
        }
        inputs = [
            {"series": series, "values": " ".join(each.get(minute, "_") for minute in range(21))}
            for series, each in values.items()
        ]
        test = self.folder / "test.yml"
        test.write_text(
            json.dumps(
                {
                    "rule_files": [str(RULES)],
                    "tests": [{"interval": "1m", "input_series": inputs, "promql_expr_test": [expectation]}],
                }
            )
        )
        return promtool("test", "rules", test)

    def expect(self, run: str, firing: dict[str, int], fields: str = "") -> None:
        for spellings in ({}, RENAMED_FIELDS):
            tested = self.outcome(run, firing, fields, spellings)
            self.assertEqual(tested.returncode, 0, tested.stdout)

    def test_an_alert_names_its_host_by_the_old_label_or_the_new(self) -> None:
        for label in ("Hostname", "hostname"):
            alert = {
                "exp_labels": {"gpu": "2", label: "tray07", "severity": "critical"},
                "exp_annotations": {"summary": "GPU 2 of tray07 logged Xid 155."},
            }
            case = {
                "interval": "1m",
                "input_series": [
                    {"series": f'DCGM_FI_DEV_XID_ERROR{{gpu="2",{label}="tray07"}}', "values": "155x3"}
                ],
                "alert_rule_test": [{"eval_time": "2m", "alertname": "NvlinkXid", "exp_alerts": [alert]}],
            }
            test = self.folder / "test.yml"
            test.write_text(json.dumps({"rule_files": [str(RULES)], "tests": [case]}))
            tested = promtool("test", "rules", test)
            self.assertEqual(tested.returncode, 0, tested.stdout)

    def test_healthy_machines_are_quiet(self) -> None:
        for system in ("v100-quad", "hgx-h100 --set link.ber=1e-12", "hgx-b300 --set link.ber=1e-9"):
            self.expect(f"burn-in --system {system} {TWENTY_MINUTES}", {})

    def test_a_bad_trace_fires_at_both_ends_and_then_sticks(self) -> None:
        run = f"burn-in --system v100-quad {TWENTY_MINUTES}" + fault(
            "ber", "gpu2.link0.rx", "ber=1e-9 at=120s"
        )
        self.expect(run, {"NvlinkReceivesErrors": 1, "NvlinkResends": 1, "NvlinkCrcCounterStuck": 1})
        self.assertNotEqual(self.outcome(run, {}).returncode, 0)

    def test_an_idle_gpus_bad_output_shows_only_at_the_switch(self) -> None:
        self.expect(
            f"traffic idle {TWENTY_MINUTES}" + fault("ber", "gpu2.link0.tx", "ber=1e-7 at=120s"),
            {"NvlinkSwitchReceivesErrors": 1},
        )

    def test_a_dying_blackwell_link_fires_but_not_with_the_older_fields(self) -> None:
        run = f"traffic idle --system hgx-b200 {TWENTY_MINUTES}" + fault("link_down", "gpu2.link0", "at=300s")
        self.expect(run, {"NvlinkReceivesErrors": 1, "NvlinkRetrains": 1, "NvlinkXid": 1})
        self.expect(run, {"NvlinkErrorsNotWatched": 8}, fields="BANDWIDTH_TOTAL|ERROR_COUNT_TOTAL")


if __name__ == "__main__":
    unittest.main()
