# Prometheus alerts on the NVLink fields of dcgm-exporter. docs/real-tools.md shows how to try them on a simulated
# fault. The exporter's default list has only the last Xid and the bandwidth, so add the other fields to it.
# Its label Hostname became hostname in May 2026, and the summaries take either.
groups:
  - name: nvlink
    rules:
      # DCGM 4.6.0 renamed its fields, and the exporter serves whichever name its list has.
      - record: nvlink:crc_errors
        expr: DCGM_FI_DEV_NVLINK_ERROR_DL_CRC or DCGM_FI_DEV_NVLINK_CRC_ERROR_TOTAL
      - record: nvlink:replays
        expr: DCGM_FI_DEV_NVLINK_ERROR_DL_REPLAY or DCGM_FI_DEV_NVLINK_REPLAY_TOTAL
      - record: nvlink:recoveries
        expr: DCGM_FI_DEV_NVLINK_ERROR_DL_RECOVERY or DCGM_FI_DEV_NVLINK_RECOVERY_TOTAL
      - record: nvlink:effective_errors
        expr: DCGM_FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS or DCGM_FI_DEV_NVLINK_EFFECTIVE_ERROR_TOTAL
      - record: nvlink:retry_events
        expr: DCGM_FI_DEV_NVLINK_PPCNT_PLR_XMIT_RETRY_EVENTS or DCGM_FI_DEV_NVLINK_PPCNT_PLR_TX_RETRY_EVENT_TOTAL
      - record: nvlink:recovery_events
        expr: DCGM_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS or DCGM_FI_DEV_NVLINK_RECOVERY_EVENT_TOTAL
      - record: nvlink:switch_crc_errors
        expr: DCGM_FI_DEV_NVSWITCH_LINK_FLIT_ERRORS or DCGM_FI_DEV_NVSWITCH_LINK_FLIT_ERROR_TOTAL
      - record: nvlink:bandwidth
        expr: DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL or DCGM_FI_DEV_NVLINK_THROUGHPUT_TOTAL
      - record: nvlink:last_xid
        expr: DCGM_FI_DEV_XID_ERRORS or DCGM_FI_DEV_XID_ERROR

      - alert: NvlinkReceivesErrors
        expr: |
          increase(nvlink:crc_errors[5m]) > 0
          or increase(nvlink:effective_errors[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A link into GPU {{ $labels.gpu }} of {{ or $labels.hostname $labels.Hostname }} damages data.

      - alert: NvlinkSwitchReceivesErrors
        expr: increase(nvlink:switch_crc_errors[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The link into port {{ $labels.nvlink }} of {{ $labels.nvswitch }} damages data.

      - alert: NvlinkResends
        expr: |
          increase(nvlink:replays[5m]) > 0
          or increase(nvlink:retry_events[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ or $labels.hostname $labels.Hostname }} resends data; the errors show at the far end.

      - alert: NvlinkRetrains
        expr: |
          increase(nvlink:recoveries[5m]) > 0
          or increase(nvlink:recovery_events[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A link of GPU {{ $labels.gpu }} of {{ or $labels.hostname $labels.Hostname }} had to retrain.

      # A counter that is full never rises again, so the rule on its increase falls silent.
      - alert: NvlinkCrcCounterStuck
        expr: nvlink:crc_errors >= 65535 and changes(nvlink:crc_errors[5m]) == 0
        labels: {severity: critical}
        annotations:
          summary: A CRC counter of GPU {{ $labels.gpu }} of {{ or $labels.hostname $labels.Hostname }} may be full; clear it to see.

      # The gauge keeps the last Xid for good.
      - alert: NvlinkXid
        expr: |
          nvlink:last_xid == 74 or nvlink:last_xid == 79 or nvlink:last_xid == 108 or nvlink:last_xid == 121
          or nvlink:last_xid >= 136 <= 137 or nvlink:last_xid >= 144 <= 150 or nvlink:last_xid >= 154 <= 155
          or nvlink:last_xid == 166 or nvlink:last_xid == 170 or nvlink:last_xid == 173
        labels: {severity: critical}
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ or $labels.hostname $labels.Hostname }} logged Xid {{ $value }}.

      # The fields differ between generations, and one that a GPU lacks simply has no series.
      - alert: NvlinkErrorsNotWatched
        expr: |
          nvlink:bandwidth
          unless on (UUID) (nvlink:crc_errors or nvlink:effective_errors)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No NVLink error field of GPU {{ $labels.gpu }} of {{ or $labels.hostname $labels.Hostname }} is exported.
