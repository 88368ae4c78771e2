# For promtool test rules. Series have a value each minute.
rule_files: [../../tools/monitor/alerts.yml]
tests:
  - name: A short outage is no alert, and a long one is
    interval: 1m
    input_series:
      - {series: 'bloomgrid_cluster_health{state="unavailable",instance="a"}', values: 0 1 0 1x5}
      - {series: 'bloomgrid_cluster_health{state="unavailable",instance="b"}', values: 0x8}
    alert_rule_test:
      - {alertname: BloomgridUnavailable, eval_time: 2m}
      - alertname: BloomgridUnavailable
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Some keys cannot be added or looked up. See bloomgrid cluster status.}

  - name: A router that has no verdict counts as degraded
    interval: 1m
    input_series:
      - {series: 'bloomgrid_cluster_health{state="unknown"}', values: 1x10}
    alert_rule_test:
      - {alertname: BloomgridDegraded, eval_time: 4m}
      - alertname: BloomgridDegraded
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A replica or etcd is missing. See bloomgrid cluster status.}

  - name: Slots get time to be copied to another node
    interval: 1m
    input_series:
      - {series: 'bloomgrid_cluster_under_replicated_slots', values: 600x40}
    alert_rule_test:
      - {alertname: BloomgridUnderReplicated, eval_time: 20m}
      - alertname: BloomgridUnderReplicated
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 600 slots still lack a replica. Add or repair a node.}

  - name: Only Bloomgrid's processes are missed
    interval: 1m
    input_series:
      - {series: 'up{job="bloomgrid",instance="a"}', values: 1 0x5}
      - {series: 'up{job="other",instance="b"}', values: 0x6}
    alert_rule_test:
      - {alertname: BloomgridProcessDown, eval_time: 2m}
      - alertname: BloomgridProcessDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, job: bloomgrid, instance: a}
            exp_annotations: {summary: a cannot be scraped.}

  - name: A rebalance may be held up for a while
    interval: 1m
    input_series:
      - {series: 'bloomgrid_cluster_rebalance_blocked', values: 1x20}
    alert_rule_test:
      - {alertname: BloomgridRebalanceBlocked, eval_time: 10m}
      - alertname: BloomgridRebalanceBlocked
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A rebalance cannot go on. See bloomgrid cluster status.}

  - name: A client's own mistakes are no failures
    interval: 1m
    input_series:
      - {series: 'bloomgrid_router_batch_seconds_count{instance="a"}', values: 0+100x30}
      - {series: 'bloomgrid_router_errors_total{instance="a",code="not_found"}', values: 0+50x30}
      - {series: 'bloomgrid_router_errors_total{instance="a",code="unavailable"}', values: 0x10 5+5x20}
    alert_rule_test:
      - {alertname: BloomgridBatchesFailing, eval_time: 10m}
      - alertname: BloomgridBatchesFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: 5% of batches fail at a.}

  - name: A disk is slow once a share of its syncs are
    interval: 1m
    input_series:
      - {series: 'bloomgrid_node_sync_seconds_bucket{instance="a",le="0.25"}', values: 0+100x15 1590+90x20}
      - {series: 'bloomgrid_node_sync_seconds_bucket{instance="a",le="1"}', values: 0+100x36}
      - {series: 'bloomgrid_node_sync_seconds_bucket{instance="a",le="+Inf"}', values: 0+100x36}
    alert_rule_test:
      - {alertname: BloomgridSlowDisk, eval_time: 15m}
      - alertname: BloomgridSlowDisk
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: Adds wait for the disk of a.}

  - name: Memory is judged against the node's limit
    interval: 1m
    input_series:
      - {series: 'bloomgrid_node_memory_bytes{instance="a"}', values: 80x10 95x10}
      - {series: 'bloomgrid_node_memory_limit_bytes{instance="a"}', values: 100x21}
    alert_rule_test:
      - {alertname: BloomgridLowOnMemory, eval_time: 10m}
      - alertname: BloomgridLowOnMemory
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: Filters on a will soon be unable to grow.}

  - name: Two routers that see full filters make one alert
    interval: 1m
    input_series:
      - {series: 'bloomgrid_filters_nearly_full{instance="a"}', values: 0x10 2x10}
      - {series: 'bloomgrid_filters_nearly_full{instance="b"}', values: 0x10 2x10}
    alert_rule_test:
      - {alertname: BloomgridFiltersNearlyFull, eval_time: 10m}
      - alertname: BloomgridFiltersNearlyFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 2 filters that may not grow will soon refuse new keys.}

  - name: A little growth is normal
    interval: 1m
    input_series:
      - {series: 'bloomgrid_filter_layers{filter="a"}', values: 2x70}
      - {series: 'bloomgrid_filter_layers{filter="b"}', values: 6x70}
    alert_rule_test:
      - {alertname: BloomgridFilterOutgrown, eval_time: 30m}
      - alertname: BloomgridFilterOutgrown
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: info, filter: b}
            exp_annotations: {summary: Lookups in b visit 6 layers. Rebuild it larger.}

  - name: Lost data is told at once
    interval: 1m
    input_series:
      - {series: 'bloomgrid_filters_with_losses', values: 0 3}
    alert_rule_test:
      - {alertname: BloomgridFiltersLostData, eval_time: 0m}
      - alertname: BloomgridFiltersLostData
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 3 filters answer maybe for every key in a lost part. Rebuild them.}
