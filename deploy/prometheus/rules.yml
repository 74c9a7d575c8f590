# The detector's own health. Each detector is a job whose name begins with "isowatch".
groups:
  - name: isowatch
    rules:
      - alert: IsowatchDown
        expr: up{job=~"isowatch.*"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Its log ends with the cause."

      - alert: IsowatchAbsent
        expr: absent(up{job=~"isowatch.*"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Prometheus knows of no isowatch worker. Check the deployment and the job's name.

      - alert: IsowatchDisconnected
        expr: isowatch_health{state="disconnected"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} gets no answer from Kafka, so nothing is watched."

      - alert: IsowatchNotWatching
        expr: isowatch_health{state!~"watching|disconnected|restoring|catching_up"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not watching: {{ $labels.state }}. Its /readyz gives the details."

      # In minutes of work, so that one rule fits any rate.
      - alert: IsowatchLagging
        expr: >
          sum by (job) (isowatch_lag_records) > 1000
          and sum by (job) (isowatch_lag_records) > 120 * sum by (job) (rate(isowatch_events_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} is {{ $value | humanize }} records behind, so alerts come late."

      # Without `instance`, so that a rebalance does not restart the hour.
      - alert: IsowatchStuckWarmingUp
        expr: max by (job, partition) (isowatch_scoring) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Partition {{ $labels.partition }} has too few scorable events to finish warming up."

      - alert: IsowatchStuckRestoring
        expr: isowatch_restoring_partitions > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is still loading its models."

      - alert: IsowatchRejecting
        expr: >
          sum by (job) (rate(isowatch_rejects_total[5m]))
          / (sum by (job) (rate(isowatch_rejects_total[5m])) + sum by (job) (rate(isowatch_events_total[5m])))
          > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of records are unreadable. The dead-letter topic says why."

      # A budget is met within a factor of two, and real incidents come on top of it.
      - alert: IsowatchOverBudget
        expr: >
          sum by (job) (increase(isowatch_pages_total{kind="outlier"}[1d]))
          > 2 * 86400 * sum by (job) (isowatch_budget_pages_per_second) + 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.job }} paged {{ $value | printf "%.0f" }} times in a day, far above its budget.'

      # A worker that skips as it starts is first scraped with its count already up, which `increase` would miss.
      - alert: IsowatchSkippedRecords
        expr: >
          increase(isowatch_skipped_records_total[1h]) > 0
          or (isowatch_skipped_records_total > 0 and time() - process_start_time_seconds < 3600)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} never scored some records, because of retention or an offset reset."

      - alert: IsowatchNotForwarding
        expr: isowatch_forward_blocked == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot deliver alerts. They wait in Kafka."
