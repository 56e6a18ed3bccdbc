# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy worker with a missed scrape, a burst and a few bad records
    interval: 1m
    input_series:
      - {series: 'up{job="mien-worker", instance="a"}', values: 1x10 0 1x20}
      - {series: 'up{job="another"}', values: 0x30}
      - {series: 'mien_stalled{instance="a"}', values: 0x30}
      - {series: 'mien_consumer_lag{topic="mien.events", partition="0"}', values: 5x8 9000x3 5x20}
      - {series: 'mien_end_to_end_latency_seconds_bucket{le="0.05"}', values: 0+980x30}
      - {series: 'mien_end_to_end_latency_seconds_bucket{le="10.0"}', values: 0+1000x30}
      - {series: 'mien_end_to_end_latency_seconds_bucket{le="+Inf"}', values: 0+1000x30}
      - {series: mien_events_total, values: 0+1000x30}
      - {series: mien_rejected_total, values: 0+20x30}
      - {series: mien_model_errors_total, values: 3x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}

  - name: a worker stops answering
    interval: 1m
    input_series:
      - {series: 'up{job="mien-worker", instance="a"}', values: 1 0x5}
      - {series: 'up{job="mien-worker", instance="b"}', values: 1x6}
    alert_rule_test:
      - {alertname: MienWorkerDown, eval_time: 2m, exp_alerts: []}
      - alertname: MienWorkerDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: mien-worker, instance: a}
            exp_annotations: {summary: a does not answer., runbook: docs/operations.md#mienworkerdown}

  - name: the last worker disappears
    interval: 1m
    input_series:
      - {series: 'up{job="mien-worker", instance="a"}', values: 1 stale}
    alert_rule_test:
      - alertname: MienWorkerDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: mien-worker}
            exp_annotations: {summary: There is no worker., runbook: docs/operations.md#mienworkerdown}

  - name: a stall is still reported after the restart
    interval: 1m
    input_series:
      - {series: 'mien_stalled{instance="a"}', values: 0 1 stale 0x10}
    alert_rule_test:
      - alertname: MienWorkerStalled
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a has stopped making progress, or has lost Kafka.
              runbook: docs/operations.md#mienworkerstalled
      - {alertname: MienWorkerStalled, eval_time: 7m, exp_alerts: []}

  - name: lag adds up over partitions, and outlasts a rebalance
    interval: 1m
    input_series:
      - {series: 'mien_consumer_lag{topic="mien.events", partition="0", instance="a"}', values: 600x2 stale 600x3}
      - {series: 'mien_consumer_lag{topic="mien.events", partition="1", instance="a"}', values: 600x2 stale}
      - {series: 'mien_consumer_lag{topic="mien.events", partition="1", instance="b"}', values: _ _ _ _ 600x3}
    alert_rule_test:
      - {alertname: MienLagHigh, eval_time: 4m, exp_alerts: []}
      - alertname: MienLagHigh
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, topic: mien.events}
            exp_annotations: {summary: 1200 records wait in mien.events., runbook: docs/operations.md#mienlaghigh}

  - name: a tenth of the turns are slow
    interval: 1m
    input_series:
      - {series: 'mien_end_to_end_latency_seconds_bucket{le="1.0"}', values: 0+90x15}
      - {series: 'mien_end_to_end_latency_seconds_bucket{le="10.0"}', values: 0+100x15}
      - {series: 'mien_end_to_end_latency_seconds_bucket{le="+Inf"}', values: 0+100x15}
    alert_rule_test:
      - {alertname: MienLatencyHigh, eval_time: 9m, exp_alerts: []}
      - alertname: MienLatencyHigh
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: One turn in twenty waits 5.5 s or more for its estimate.
              runbook: docs/operations.md#mienlatencyhigh

  - name: a tenth of the records are rejected
    interval: 1m
    input_series:
      - {series: mien_events_total, values: 0+100x15}
      - {series: mien_rejected_total, values: 0+10x15}
    alert_rule_test:
      - alertname: MienRejectionsHigh
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 10% of records are rejected., runbook: docs/operations.md#mienrejectionshigh}

  - name: one bad record on a quiet night
    interval: 1m
    input_series:
      - {series: mien_events_total, values: 0x3 2x12}
      - {series: mien_rejected_total, values: 0x3 1x12}
    alert_rule_test:
      - {alertname: MienRejectionsHigh, eval_time: 11m, exp_alerts: []}

  - name: the model fails once
    interval: 1m
    input_series:
      - {series: 'mien_model_errors_total{instance="a"}', values: 0 0 1x20}
    alert_rule_test:
      - alertname: MienModelErrors
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: The model has failed on turns at a., runbook: docs/operations.md#mienmodelerrors}
      - {alertname: MienModelErrors, eval_time: 18m, exp_alerts: []}

  - name: after 30 hours, one trait shifts, one holds, one shifts on few scores and one has a short baseline
    interval: 10m
    input_series:
      - {series: 'mien_score_bucket{trait="shifted", le="0.5"}', values: 0+500x180 90100+100x20}
      - {series: 'mien_score_bucket{trait="shifted", le="+Inf"}', values: 0+1000x201}
      - {series: 'mien_score_bucket{trait="steady", le="0.5"}', values: 0+300x180 54350+350x20}
      - {series: 'mien_score_bucket{trait="steady", le="+Inf"}', values: 0+1000x201}
      - {series: 'mien_score_bucket{trait="quiet", le="0.5"}', values: 0+500x180 90001+1x20}
      - {series: 'mien_score_bucket{trait="quiet", le="+Inf"}', values: 0+1000x180 180010+10x20}
      - {series: 'mien_score_bucket{trait="new", le="0.5"}', values: 0+5x180 1000+100x20}
      - {series: 'mien_score_bucket{trait="new", le="+Inf"}', values: 0+10x180 2800+1000x20}
    alert_rule_test:
      - {alertname: MienScoreDrift, eval_time: 31h, exp_alerts: []}
      - alertname: MienScoreDrift
        eval_time: 33h
        exp_alerts:
          - exp_labels: {severity: warning, trait: shifted}
            exp_annotations:
              summary: Scores of shifted are no longer distributed as in the past week.
              runbook: docs/operations.md#mienscoredrift
