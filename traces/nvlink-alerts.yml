# Prometheus alerts on the NVLink fields of dcgm-exporter. docs/monitoring.md shows how to try them on a simulated
# fault. The exporter's default list has only the last Xid and the bandwidth, so add the other fields to it.
groups:
  - name: nvlink
    rules:
      - alert: NvlinkReceivesErrors
        expr: |
          increase(DCGM_FI_DEV_NVLINK_ERROR_DL_CRC[5m]) > 0
          or increase(DCGM_FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A link into GPU {{ $labels.gpu }} of {{ $labels.Hostname }} damages data.

      - alert: NvlinkSwitchReceivesErrors
        expr: increase(DCGM_FI_DEV_NVSWITCH_LINK_FLIT_ERRORS[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The link into port {{ $labels.nvlink }} of {{ $labels.nvswitch }} damages data.

      - alert: NvlinkResends
        expr: |
          increase(DCGM_FI_DEV_NVLINK_ERROR_DL_REPLAY[5m]) > 0
          or increase(DCGM_FI_DEV_NVLINK_PPCNT_PLR_XMIT_RETRY_EVENTS[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ $labels.Hostname }} resends data; the errors show at the far end.

      - alert: NvlinkRetrains
        expr: |
          increase(DCGM_FI_DEV_NVLINK_ERROR_DL_RECOVERY[5m]) > 0
          or increase(DCGM_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A link of GPU {{ $labels.gpu }} of {{ $labels.Hostname }} had to retrain.

      # A counter that is full never rises again, so the rule on its increase falls silent.
      - alert: NvlinkCrcCounterStuck
        expr: DCGM_FI_DEV_NVLINK_ERROR_DL_CRC >= 65535 and changes(DCGM_FI_DEV_NVLINK_ERROR_DL_CRC[5m]) == 0
        labels: {severity: critical}
        annotations:
          summary: A CRC counter of GPU {{ $labels.gpu }} of {{ $labels.Hostname }} may be full; clear it to see.

      # The gauge keeps the last Xid for good.
      - alert: NvlinkXid
        expr: |
          DCGM_FI_DEV_XID_ERRORS == 74 or DCGM_FI_DEV_XID_ERRORS == 79 or DCGM_FI_DEV_XID_ERRORS == 154
          or (DCGM_FI_DEV_XID_ERRORS >= 144 and DCGM_FI_DEV_XID_ERRORS <= 150)
        labels: {severity: critical}
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ $labels.Hostname }} logged Xid {{ $value }}.

      # The fields differ between generations, and one that a GPU lacks simply has no series.
      - alert: NvlinkErrorsNotWatched
        expr: |
          DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL
          unless on (UUID) (DCGM_FI_DEV_NVLINK_ERROR_DL_CRC or DCGM_FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No NVLink error field of GPU {{ $labels.gpu }} of {{ $labels.Hostname }} is exported.
