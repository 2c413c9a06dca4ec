"""NVIDIA's own nvidia-ml-py, unchanged, reads simulated machines through the stand-in."""

import ctypes
import inspect
import json
import os
import re
import unittest
from collections.abc import Callable
from typing import Any
from unittest import mock

import pynvml as nvml
from results import ResultTest, fault

ALL_LINKS = 0xFFFFFFFF
NOISY_V100S = "traffic idle --system v100-quad --duration 60s --sample-every 10s" + fault(
    "ber", "gpu2.link0.rx", "ber=1e-8"
)


def field(gpu: Any, field_id: int, scope: int = 0) -> int | None:
    """None where it is not supported."""
    (answer,) = nvml.nvmlDeviceGetFieldValues(gpu, [(field_id, scope)])
    if answer.nvmlReturn == nvml.NVML_ERROR_NOT_SUPPORTED:
        return None
    assert answer.nvmlReturn == nvml.NVML_SUCCESS, answer.nvmlReturn
    return int(
        answer.value.uiVal if answer.valueType == nvml.NVML_VALUE_TYPE_UNSIGNED_INT else answer.value.ullVal
    )


def crc_errors(gpu: Any) -> int:
    return int(nvml.nvmlDeviceGetNvLinkErrorCounter(gpu, 0, nvml.NVML_NVLINK_ERROR_DL_CRC_FLIT))


class StandIn(ResultTest):
    def serve(self, arguments: str, **variables: str) -> list[Any]:
        path = self.simulate(arguments)
        self.counters = {port["id"]: port["counters"] for port in json.loads(path.read_text())["ports"]}
        with mock.patch.dict(os.environ, NVLSIM_RESULT=str(path), **variables):
            nvml.nvmlInit()
        self.addCleanup(nvml.nvmlShutdown)
        return [nvml.nvmlDeviceGetHandleByIndex(index) for index in range(nvml.nvmlDeviceGetCount())]

    def assert_refused(self, code: int, call: Callable[..., Any], *arguments: Any) -> None:
        with self.assertRaises(nvml.NVMLError) as refusal:
            call(*arguments)
        self.assertEqual(refusal.exception.value, code)

    def test_every_function_that_the_client_knows_is_exported(self) -> None:
        names = set(re.findall(r'_nvmlGetFunctionPointer\("(\w+)"\)', inspect.getsource(nvml)))
        self.assertGreater(len(names), 300)
        library = ctypes.CDLL("libnvidia-ml.so.1")
        self.assertEqual([name for name in sorted(names) if not hasattr(library, name)], [])

    def test_fabric_state_and_links_that_cannot_exist(self) -> None:
        gpus = self.serve("traffic idle --system hgx-b200 --duration 1s" + fault("link_down", "gpu4.link1"))
        bandwidths = []
        for gpu in gpus[3:5]:
            info = nvml.c_nvmlGpuFabricInfoV_t()
            nvml.nvmlDeviceGetGpuFabricInfoV(gpu, ctypes.byref(info))
            self.assertEqual(info.state, nvml.NVML_GPU_FABRIC_STATE_COMPLETED)
            bandwidths.append(info.healthMask & nvml.NVML_GPU_FABRIC_HEALTH_MASK_WIDTH_DEGRADED_BW)
        self.assertEqual(
            bandwidths,
            [
                nvml.NVML_GPU_FABRIC_HEALTH_MASK_DEGRADED_BW_FALSE,
                nvml.NVML_GPU_FABRIC_HEALTH_MASK_DEGRADED_BW_TRUE,
            ],
        )
        self.assert_refused(nvml.NVML_ERROR_INVALID_ARGUMENT, nvml.nvmlDeviceGetNvLinkState, gpus[0], 99)

    def test_gpus_states_and_peers_of_a_mesh(self) -> None:
        gpus = self.serve("traffic idle --system ac922 --duration 1s" + fault("link_down", "gpu4.link1"))
        self.assertEqual(len(gpus), 6)
        self.assertEqual(nvml.nvmlDeviceGetName(gpus[0]), "Tesla V100-SXM2-16GB")
        self.assertEqual(nvml.nvmlDeviceGetArchitecture(gpus[0]), nvml.NVML_DEVICE_ARCH_VOLTA)
        self.assertEqual(
            nvml.nvmlDeviceGetIndex(nvml.nvmlDeviceGetHandleByUUID(nvml.nvmlDeviceGetUUID(gpus[3]))), 3
        )
        self.assertEqual(
            [nvml.nvmlDeviceGetNvLinkState(gpus[4], link) for link in range(6)], [1, 0, 1, 1, 1, 1]
        )
        kinds = [nvml.nvmlDeviceGetNvLinkRemoteDeviceType(gpus[0], link) for link in range(6)]
        self.assertEqual(kinds.count(nvml.NVML_NVLINK_DEVICE_TYPE_IBMNPU), 2)
        peers = [
            nvml.nvmlDeviceGetIndex(
                nvml.nvmlDeviceGetHandleByPciBusId(nvml.nvmlDeviceGetNvLinkRemotePciInfo(gpus[0], link).busId)
            )
            for link in range(6)
            if kinds[link] == nvml.NVML_NVLINK_DEVICE_TYPE_GPU
        ]
        self.assertEqual(sorted(peers), [1, 1, 2, 2])
        self.assertEqual(field(gpus[0], nvml.NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON), 25781)
        self.assert_refused(nvml.NVML_ERROR_NOT_SUPPORTED, nvml.nvmlDeviceGetNvLinkRemotePciInfo, gpus[4], 1)
        self.assert_refused(nvml.NVML_ERROR_NOT_SUPPORTED, nvml.nvmlDeviceGetPowerUsage, gpus[0])
        self.assert_refused(nvml.NVML_ERROR_INVALID_ARGUMENT, nvml.nvmlDeviceGetHandleByIndex, 6)

    def test_counters_of_an_a100_by_every_path(self) -> None:
        gpu = self.serve(
            "traffic uniform --system hgx-a100 --duration 10us" + fault("ber", "gpu1.link7", "ber=1e-5")
        )[1]
        expected = self.counters["gpu1.link7"]
        self.assertGreater(expected["replays_tx"], 0)
        self.assertEqual(
            nvml.nvmlDeviceGetNvLinkErrorCounter(gpu, 7, nvml.NVML_NVLINK_ERROR_DL_REPLAY),
            expected["replays_tx"],
        )
        for field_id, scope in [
            (nvml.NVML_FI_DEV_NVLINK_ERROR_DL_CRC, 7),
            (nvml.NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_L7, 0),
            (nvml.NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL, 0),
        ]:
            self.assertEqual(field(gpu, field_id, scope), expected["crc_flit_errors"])
        self.assertEqual(field(gpu, nvml.NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_L1), 0)
        self.assertEqual(
            field(gpu, nvml.NVML_FI_DEV_NVLINK_THROUGHPUT_RAW_RX, 7), expected["raw_rx_bytes"] // 1024
        )
        sent = sum(self.counters[f"gpu1.link{link}"]["data_tx_bytes"] // 1024 for link in range(12))
        self.assertEqual(field(gpu, nvml.NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX, ALL_LINKS), sent)
        self.assertEqual(field(gpu, nvml.NVML_FI_DEV_NVLINK_LINK_COUNT), 12)
        self.assertEqual(field(gpu, nvml.NVML_FI_DEV_NVSWITCH_CONNECTED_LINK_COUNT), 12)
        self.assertEqual(
            nvml.nvmlDeviceGetNvLinkRemoteDeviceType(gpu, 0), nvml.NVML_NVLINK_DEVICE_TYPE_SWITCH
        )
        self.assertIsNone(field(gpu, nvml.NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS))
        self.assert_refused(nvml.NVML_ERROR_NOT_SUPPORTED, nvml.nvmlDeviceGetNvLinkState, gpu, 12)

    def check_hopper(self, older_fields: str, total: int | None) -> None:
        noise = "--fault 'kind=ber target=gpu0.link0.rx ber=1e-5'"
        gpu = self.serve(
            f"traffic idle --duration 1s {noise} --set counters.hopper_older_fields={older_fields}"
        )[0]
        self.assertEqual(nvml.nvmlDeviceGetNvLinkVersion(gpu, 0), nvml.NVML_NVLINK_VERSION_4_0)
        self.assertGreater(crc_errors(gpu), 100)
        self.assertEqual(field(gpu, nvml.NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL), total)

    def test_hopper_lacks_the_older_fields(self) -> None:
        self.check_hopper("not_supported", None)

    def test_hopper_can_hide_a_fault_behind_a_false_zero(self) -> None:
        self.check_hopper("zero", 0)

    def test_a_blackwell_tray_has_other_fields(self) -> None:
        gpus = self.serve(
            "traffic idle --system gb200-nvl72 --duration 1s"
            + fault("ber", "gpu9.link2.rx.lane1", "ber=3.5e-7"),
            NVLSIM_NODE="2",
        )
        self.assertEqual(len(gpus), 4)
        gpu, expected = gpus[1], self.counters["gpu9.link2"]
        self.assert_refused(nvml.NVML_ERROR_NOT_SUPPORTED, crc_errors, gpu)
        self.assertIsNone(field(gpu, nvml.NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY, 2))
        self.assertIsNone(field(gpu, nvml.NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON))
        self.assertEqual(field(gpu, nvml.NVML_FI_DEV_NVLINK_GET_SPEED, 2), 53125)
        self.assertEqual(
            field(gpu, nvml.NVML_FI_DEV_NVLINK_COUNT_FEC_HISTORY_1, 2), expected["fec_histogram"][1]
        )
        self.assertEqual(field(gpu, nvml.NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_BER, 2), 0xFFF)
        self.assertEqual(nvml.nvmlDeviceGetNvLinkRemotePciInfo(gpu, 2).busId, "FFFFFFFF:FF:FF.0")

    def test_the_catalogues_ids_are_nvidias(self) -> None:
        gpu = self.serve("traffic uniform --system hgx-b200 --duration 2us")[0]
        named = {
            name: value for name, value in vars(nvml).items() if name.startswith("NVML_FI_DEV_NVLINK_COUNT_")
        }
        deprecated = {205, 216, 217, 218}
        self.assertGreater(len(named), 30)
        self.assertEqual(
            [name for name, value in named.items() if (field(gpu, value) is None) != (value in deprecated)],
            [],
        )
        self.assertEqual(
            field(gpu, nvml.NVML_FI_DEV_NVLINK_COUNT_XMIT_PACKETS), self.counters["gpu0.link0"]["packets_tx"]
        )

    def test_time_steps_with_each_round_and_a_reset_frees_a_stuck_counter(self) -> None:
        gpu = self.serve(NOISY_V100S, NVLSIM_CLOCK="step")[2]
        rounds = [
            nvml.nvmlDeviceGetFieldValues(gpu, [(nvml.NVML_FI_DEV_NVLINK_ERROR_DL_CRC, 0)])[0]
            for _ in range(5)
        ]
        self.assertEqual([round(each.value.ullVal / 20625) for each in rounds], [0, 1, 2, 3, 3])
        self.assertEqual(rounds[4].value.ullVal, 65535)
        self.assertEqual(rounds[4].timestamp - rounds[3].timestamp, 10_000_000)
        nvml.nvmlDeviceResetNvLinkErrorCounters(gpu, 0)
        self.assertEqual(crc_errors(gpu), 0)
        self.assertAlmostEqual(crc_errors(gpu), 20625, delta=700)

    def test_time_stands_where_it_is_put(self) -> None:
        gpu = self.serve(NOISY_V100S, NVLSIM_AT="25s")[2]
        self.assertAlmostEqual(crc_errors(gpu), 41250, delta=1000)
        self.assertEqual(crc_errors(gpu), crc_errors(gpu))
        first, second = (
            nvml.nvmlDeviceGetFieldValues(gpu, [nvml.NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX])[0]
            for _ in range(2)
        )
        self.assertGreater(second.timestamp, first.timestamp)

    def test_time_runs_and_brings_an_xid(self) -> None:
        gpus = self.serve(
            "traffic idle --duration 60s --sample-every 10s" + fault("link_down", "gpu3.link5", "at=35s"),
            NVLSIM_CLOCK="200",
        )
        events = nvml.nvmlEventSetCreate()
        for gpu in gpus:
            nvml.nvmlDeviceRegisterEvents(gpu, nvml.nvmlEventTypeXidCriticalError, events)
        event = nvml.nvmlEventSetWait_v2(events, 60_000)
        self.assertEqual((nvml.nvmlDeviceGetIndex(event.device), event.eventData), (3, 74))
        self.assertEqual(nvml.nvmlDeviceGetNvLinkState(gpus[3], 5), 0)
        self.assert_refused(nvml.NVML_ERROR_TIMEOUT, nvml.nvmlEventSetWait_v2, events, 1)

    def test_without_a_result_there_is_no_driver(self) -> None:
        with mock.patch.dict(os.environ, NVLSIM_RESULT=__file__):
            self.assert_refused(nvml.NVML_ERROR_DRIVER_NOT_LOADED, nvml.nvmlInit)
        self.assert_refused(nvml.NVML_ERROR_UNINITIALIZED, nvml.nvmlDeviceGetCount)


if __name__ == "__main__":
    unittest.main()
