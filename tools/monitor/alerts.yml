# Example alert rules for Prometheus. They expect routers and nodes in a job named bloomgrid, and one cluster.
# Every router reports the whole cluster, so those rules take the worst view.
groups:
  - name: bloomgrid
    rules:
      - alert: BloomgridUnavailable
        expr: max(bloomgrid_cluster_health{state="unavailable"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: Some keys cannot be added or looked up. See bloomgrid cluster status.}

      - alert: BloomgridDegraded
        expr: max(bloomgrid_cluster_health{state=~"degraded|unknown"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A replica or etcd is missing. See bloomgrid cluster status.}

      - alert: BloomgridUnderReplicated
        expr: max(bloomgrid_cluster_under_replicated_slots) > 0
        for: 30m
        labels: {severity: critical}
        annotations: {summary: "{{ $value }} slots still lack a replica. Add or repair a node."}

      - alert: BloomgridProcessDown
        expr: up{job="bloomgrid"} == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot be scraped."}

      - alert: BloomgridRebalanceBlocked
        expr: max(bloomgrid_cluster_rebalance_blocked) == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: A rebalance cannot go on. See bloomgrid cluster status.}

      - alert: BloomgridBatchesFailing
        expr: >
          sum by (instance) (rate(bloomgrid_router_errors_total{code!~"invalid|not_found"}[5m]))
          / sum by (instance) (rate(bloomgrid_router_batch_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $value | humanizePercentage }} of batches fail at {{ $labels.instance }}."}

      - alert: BloomgridSlowDisk
        expr: histogram_quantile(0.99, rate(bloomgrid_node_sync_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Adds wait for the disk of {{ $labels.instance }}."}

      - alert: BloomgridLowOnMemory
        expr: bloomgrid_node_memory_bytes / bloomgrid_node_memory_limit_bytes > 0.9
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Filters on {{ $labels.instance }} will soon be unable to grow."}

      - alert: BloomgridFiltersNearlyFull
        expr: max(bloomgrid_filters_nearly_full) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} filters that may not grow will soon refuse new keys."}

      - alert: BloomgridFilterOutgrown
        expr: max by (filter) (bloomgrid_filter_layers) > 4
        for: 1h
        labels: {severity: info}
        annotations: {summary: "Lookups in {{ $labels.filter }} visit {{ $value }} layers. Rebuild it larger."}

      - alert: BloomgridFiltersLostData
        expr: max(bloomgrid_filters_with_losses) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $value }} filters answer maybe for every key in a lost part. Rebuild them."}
