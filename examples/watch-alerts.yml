# Prometheus alerts for `cuvet watch --listen`. Name this file under rule_files.
groups:
  - name: cuvet
    rules:
      - alert: GpuNotAnswering
        expr: cuvet_gpu_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ $labels.Hostname }} gives no readings. Run `cuvet doctor`.

      - alert: GpuMissing
        expr: count by (instance) (cuvet_gpu_up) < max_over_time(count by (instance) (cuvet_gpu_up)[1h:1m])
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has fewer GPUs than it had in the last hour."

      # Xids 13, 31, 43 and 45 come from a program that faults or is killed. The first of an Xid
      # makes a new series, which increase() would not see.
      - alert: GpuXid
        expr: >-
          cuvet_xids_total{xid!~"13|31|43|45"}
          unless cuvet_xids_total == cuvet_xids_total offset 15m
        labels: { severity: warning }
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ $labels.Hostname }} raised Xid {{ $labels.xid }}. See `cuvet explain xid-{{ $labels.xid }}`.

      - alert: GpuUncorrectedMemoryError
        expr: DCGM_FI_DEV_ECC_DBE_VOL_TOTAL > 0
        labels: { severity: critical }
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ $labels.Hostname }} had a memory error. Drain and reset it.

      - alert: GpuRowRemapFailed
        expr: DCGM_FI_DEV_ROW_REMAP_FAILURE > 0
        labels: { severity: critical }
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ $labels.Hostname }} cannot retire bad memory. Replace it.

      # A power cap under load is normal, and is left out.
      - alert: GpuSlowedByHeatOrBrake
        expr: rate(cuvet_throttled_seconds_total{reason=~".*slowdown"}[5m]) > 0.1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ $labels.Hostname }} is slowed by {{ $labels.reason }}.

      # An idle link slows down by design, and many slots have half the lanes.
      - alert: GpuPcieLinkDegraded
        expr: >-
          (DCGM_FI_DEV_PCIE_LINK_GEN < DCGM_FI_DEV_PCIE_MAX_LINK_GEN
           or DCGM_FI_DEV_PCIE_LINK_WIDTH < DCGM_FI_DEV_PCIE_MAX_LINK_WIDTH / 2)
          and DCGM_FI_DEV_GPU_UTIL >= 50
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The PCIe link of GPU {{ $labels.gpu }} of {{ $labels.Hostname }} is slow under load.
