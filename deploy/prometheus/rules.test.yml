# Run with `promtool test rules`. Each case holds a series that must alert and one that must not.
rule_files: [rules.yml]
tests:
  - name: down for five minutes, and not for a restart
    interval: 1m
    input_series:
      - {series: 'up{job="isowatch", instance="dead"}', values: 1 0x10}
      - {series: 'up{job="isowatch", instance="restarted"}', values: 1x4 0 0 1x4}
      - {series: 'up{job="other", instance="dead"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 11m, alertname: IsowatchAbsent}
      - eval_time: 6m
        alertname: IsowatchDown
        exp_alerts:
          - exp_labels: {job: isowatch, instance: dead, severity: critical}
            exp_annotations: {summary: dead does not answer. Its log ends with the cause.}

  - name: no target at all
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x15}
    alert_rule_test:
      - eval_time: 11m
        alertname: IsowatchAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Prometheus knows of no isowatch worker. Check the deployment and the job's name.}

  - name: disconnected, blind, restoring or blocked for long, and not briefly
    interval: 1m
    input_series:
      - {series: 'isowatch_health{instance="long", state="disconnected"}', values: 1x20}
      - {series: 'isowatch_health{instance="brief", state="disconnected"}', values: 0x17 1 1 1}
      - {series: 'isowatch_health{instance="blind", state="not_scoring"}', values: 1x20}
      - {series: 'isowatch_health{instance="brief", state="commits_failing"}', values: 0x10 1 1 0x8}
      - {series: 'isowatch_health{instance="well", state="watching"}', values: 1x20}
      - {series: 'isowatch_restoring_partitions{instance="long"}', values: 2x20}
      - {series: 'isowatch_restoring_partitions{instance="brief"}', values: 0x17 2 2 2}
      - {series: 'isowatch_forward_blocked{instance="long"}', values: 1x20}
      - {series: 'isowatch_forward_blocked{instance="brief"}', values: 0x17 1 1 1}
    alert_rule_test:
      - eval_time: 20m
        alertname: IsowatchDisconnected
        exp_alerts:
          - exp_labels: {instance: long, state: disconnected, severity: critical}
            exp_annotations: {summary: "long gets no answer from Kafka, so nothing is watched."}
      - eval_time: 20m
        alertname: IsowatchNotWatching
        exp_alerts:
          - exp_labels: {instance: blind, state: not_scoring, severity: critical}
            exp_annotations: {summary: "blind is not watching: not_scoring. Its /readyz gives the details."}
      - eval_time: 20m
        alertname: IsowatchStuckRestoring
        exp_alerts:
          - exp_labels: {instance: long, severity: warning}
            exp_annotations: {summary: long is still loading its models.}
      - eval_time: 20m
        alertname: IsowatchNotForwarding
        exp_alerts:
          - exp_labels: {instance: long, severity: critical}
            exp_annotations: {summary: long cannot deliver alerts. They wait in Kafka.}

  - name: the same backlog is much for a slow detector, and nothing for a fast one
    interval: 1m
    input_series:
      - {series: 'isowatch_lag_records{job="slow", partition="0"}', values: 50000x20}
      - {series: 'isowatch_events_total{job="slow"}', values: 0+600x20}
      - {series: 'isowatch_lag_records{job="fast", partition="0"}', values: 50000x20}
      - {series: 'isowatch_events_total{job="fast"}', values: 0+6000000x20}
      - {series: 'isowatch_lag_records{job="idle", partition="0"}', values: 1x20}
      - {series: 'isowatch_events_total{job="idle"}', values: 0x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: IsowatchLagging
        exp_alerts:
          - exp_labels: {job: slow, severity: warning}
            exp_annotations: {summary: "slow is 50k records behind, so alerts come late."}

  - name: warming up for an hour, through a rebalance
    interval: 1m
    input_series:
      - {series: 'isowatch_scoring{job="isowatch", instance="a", partition="0"}', values: 0x30 stale}
      - {series: 'isowatch_scoring{job="isowatch", instance="b", partition="0"}', values: _x30 0x40}
      - {series: 'isowatch_scoring{job="isowatch", instance="a", partition="1"}', values: 0x20 1x50}
    alert_rule_test:
      - eval_time: 65m
        alertname: IsowatchStuckWarmingUp
        exp_alerts:
          - exp_labels: {job: isowatch, partition: "0", severity: warning}
            exp_annotations: {summary: Partition 0 has too few scorable events to finish warming up.}

  - name: rejecting everything, and not the odd record
    interval: 1m
    input_series:
      - {series: 'isowatch_rejects_total{job="broken", reason="not_json"}', values: 0+100x20}
      - {series: 'isowatch_events_total{job="broken"}', values: 0x20}
      - {series: 'isowatch_rejects_total{job="fine", reason="not_json"}', values: 0+1x20}
      - {series: 'isowatch_events_total{job="fine"}', values: 0+1000x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: IsowatchRejecting
        exp_alerts:
          - exp_labels: {job: broken, severity: warning}
            exp_annotations: {summary: 100% of records are unreadable. The dead-letter topic says why.}

  - name: 288 pages a day are too many without a budget, and fine with one of 200
    interval: 5m
    input_series:
      - {series: 'isowatch_pages_total{job="noisy", kind="outlier"}', values: 0+1x300}
      - {series: 'isowatch_budget_pages_per_second{job="noisy", partition="0"}', values: 0x300}
      - {series: 'isowatch_pages_total{job="budgeted", kind="outlier"}', values: 0+1x300}
      - {series: 'isowatch_pages_total{job="budgeted", kind="silence"}', values: 0+5x300}
      - {series: 'isowatch_budget_pages_per_second{job="budgeted", partition="0"}', values: 0.0023x300}
    alert_rule_test:
      - eval_time: 25h
        alertname: IsowatchOverBudget
        exp_alerts:
          - exp_labels: {job: noisy, severity: warning}
            exp_annotations: {summary: "noisy paged 288 times in a day, far above its budget."}

  - name: records skipped before the first scrape alert for an hour
    interval: 1m
    input_series:
      - {series: 'isowatch_skipped_records_total{instance="a"}', values: 500x90}
      - {series: 'process_start_time_seconds{instance="a"}', values: 0x90}
      - {series: 'isowatch_skipped_records_total{instance="b"}', values: 0x90}
      - {series: 'process_start_time_seconds{instance="b"}', values: 0x90}
    alert_rule_test:
      - {eval_time: 80m, alertname: IsowatchSkippedRecords}
      - eval_time: 5m
        alertname: IsowatchSkippedRecords
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "a never scored some records, because of retention or an offset reset."}
