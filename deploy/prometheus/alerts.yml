groups:
  - name: mien
    rules:
      - alert: MienWorkerDown
        # Under service discovery, a worker that is gone leaves no series at all.
        expr: up{job="mien-worker"} == 0 or absent(up{job="mien-worker"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ with $labels.instance }}{{ . }} does not answer{{ else }}There is no worker{{ end }}.'
          runbook: docs/operations.md#mienworkerdown

      - alert: MienWorkerStalled
        # The worker has already waited out its stall timeout. Looking back outlasts a restart by its probe.
        expr: max_over_time(mien_stalled[5m]) == 1
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} has stopped making progress, or has lost Kafka.'
          runbook: docs/operations.md#mienworkerstalled

      - alert: MienLagHigh
        # The gauge vanishes during a rebalance, and may come back on another worker.
        expr: sum by (topic) (max by (topic, partition) (last_over_time(mien_consumer_lag[2m]))) > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.0f" }} records wait in {{ $labels.topic }}.'
          runbook: docs/operations.md#mienlaghigh

      - alert: MienLatencyHigh
        expr: histogram_quantile(0.95, sum by (le) (rate(mien_end_to_end_latency_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'One turn in twenty waits {{ $value | printf "%.1f" }} s or more for its estimate.'
          runbook: docs/operations.md#mienlatencyhigh

      - alert: MienRejectionsHigh
        expr: |
          sum(increase(mien_rejected_total[10m])) / sum(increase(mien_events_total[10m])) > 0.05
          and sum(increase(mien_rejected_total[10m])) >= 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of records are rejected.'
          runbook: docs/operations.md#mienrejectionshigh

      - alert: MienModelErrors
        expr: increase(mien_model_errors_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The model has failed on turns at {{ $labels.instance }}.
          runbook: docs/operations.md#mienmodelerrors

  - name: mien-drift
    rules:
      - record: trait_le:mien_score:increase1h
        expr: sum by (trait, le) (increase(mien_score_bucket[1h]))

      # It ends a day ago, so that a shift does not at once become its own baseline.
      - record: trait_le:mien_score:baseline7d
        expr: sum by (trait, le) (increase(mien_score_bucket[7d] offset 1d))

      # The Kolmogorov-Smirnov distance, at the buckets' edges. Unlike a mean, it sees scores bunch or spread.
      - record: trait:mien_score:drift
        expr: |
          max by (trait) (abs(
            trait_le:mien_score:increase1h
              / on (trait) group_left () (trait_le:mien_score:increase1h{le="+Inf"} > 0)
            -
            trait_le:mien_score:baseline7d
              / on (trait) group_left () (trait_le:mien_score:baseline7d{le="+Inf"} > 0)
          ))

      - alert: MienScoreDrift
        # In a quiet hour, a few talkative people make the whole distribution.
        expr: |
          trait:mien_score:drift > 0.2
          and on (trait) trait_le:mien_score:increase1h{le="+Inf"} >= 500
          and on (trait) trait_le:mien_score:baseline7d{le="+Inf"} >= 5000
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Scores of {{ $labels.trait }} are no longer distributed as in the past week.
          runbook: docs/operations.md#mienscoredrift
