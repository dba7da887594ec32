# For `promtool test rules`. GPU 0 is healthy, though idle, power capped and hit by a faulty program.
rule_files: [../../../examples/watch-alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - { series: 'cuvet_gpu_up{instance="a", gpu="0"}', values: 1x40 }
      - { series: 'cuvet_gpu_up{instance="a", gpu="1"}', values: 1x9 0x30 }
      - { series: 'cuvet_gpu_up{instance="b", gpu="0"}', values: 1x40 }
      - { series: 'cuvet_gpu_up{instance="b", gpu="1"}', values: 1x9 stale }
      - { series: 'cuvet_xids_total{gpu="0", xid="31"}', values: _x10 1x30 }
      - { series: 'cuvet_xids_total{gpu="1", xid="79"}', values: _x10 1x30 }
      - { series: 'DCGM_FI_DEV_ECC_DBE_VOL_TOTAL{gpu="0"}', values: 0x40 }
      - { series: 'DCGM_FI_DEV_ECC_DBE_VOL_TOTAL{gpu="1"}', values: 0x9 2x30 }
      - { series: 'DCGM_FI_DEV_ROW_REMAP_FAILURE{gpu="0"}', values: 0x40 }
      - { series: 'DCGM_FI_DEV_ROW_REMAP_FAILURE{gpu="1"}', values: 0x9 1x30 }
      - { series: 'cuvet_throttled_seconds_total{gpu="0", reason="sw_power_cap"}', values: 0+60x40 }
      - { series: 'cuvet_throttled_seconds_total{gpu="1", reason="sw_thermal_slowdown"}', values: 0x9 30+30x30 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{gpu="0"}', values: 0x40 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{gpu="1"}', values: 99x40 }
      - { series: 'DCGM_FI_DEV_PCIE_LINK_GEN{gpu="0"}', values: 1x40 }
      - { series: 'DCGM_FI_DEV_PCIE_LINK_GEN{gpu="1"}', values: 5x9 1x30 }
      - { series: 'DCGM_FI_DEV_PCIE_MAX_LINK_GEN{gpu="0"}', values: 5x40 }
      - { series: 'DCGM_FI_DEV_PCIE_MAX_LINK_GEN{gpu="1"}', values: 5x40 }
    promql_expr_test:
      - expr: ALERTS
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname, gpu) (ALERTS{alertstate="firing"})
        eval_time: 22m
        exp_samples:
          - { labels: '{alertname="GpuNotAnswering", gpu="1"}', value: 1 }
          - { labels: '{alertname="GpuMissing"}', value: 1 }
          - { labels: '{alertname="GpuXid", gpu="1"}', value: 1 }
          - { labels: '{alertname="GpuUncorrectedMemoryError", gpu="1"}', value: 1 }
          - { labels: '{alertname="GpuRowRemapFailed", gpu="1"}', value: 1 }
          - { labels: '{alertname="GpuSlowedByHeatOrBrake", gpu="1"}', value: 1 }
          - { labels: '{alertname="GpuPcieLinkDegraded", gpu="1"}', value: 1 }
      - expr: ALERTS{alertname="GpuXid"}
        eval_time: 30m
        exp_samples: []
