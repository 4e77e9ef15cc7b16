# Example alerts for a Prometheus job named pixonce. Gauges are read from the database, so every node
# gives the same ones, and max folds them. docs/operations.md says what to do about each alert.
groups:
  - name: pixonce
    rules:
      - alert: PixonceDown
        expr: up{job="pixonce"} == 0 or absent(up{job="pixonce"})
        for: 1m
        labels: {severity: page}
        annotations:
          summary: A node cannot be scraped.

      - alert: PixonceDatabaseFailing
        expr: increase(pixonce_commit_failures_total[2m]) > 0 or pixonce_database_readable == 0
        for: 3m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot use its database."

      - alert: PixonceLogGrowing
        expr: pixonce_sqlite_wal_bytes > 512 * 1024 * 1024 and delta(pixonce_sqlite_wal_bytes[5m]) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "A long read keeps the database's log at {{ $labels.instance }} growing, and it may fill the disk."

      - alert: PixonceCommitsSlow
        expr: histogram_quantile(0.99, rate(pixonce_commit_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "The slowest commits at {{ $labels.instance }} take {{ $value | humanizeDuration }}."

      - alert: PixonceRecovering
        expr: max by (job) (pixonce_recovering) == 1
        labels: {severity: page}
        annotations:
          summary: The database may lack part of its history, and no payout is sent until an admin resumes.

      - alert: PixoncePaused
        expr: max by (job) (pixonce_paused) == 1
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Sending has been paused for half an hour.

      - alert: PixoncePaymentLate
        expr: max by (job, queue) (pixonce_oldest_open_operation_seconds{queue=~"withdrawal|refund"}) > 600
        labels: {severity: page}
        annotations:
          summary: "A {{ $labels.queue }} has been pending for {{ $value | humanizeDuration }}. It may be waiting for approval."

      - alert: PixonceBatchLate
        expr: max by (job) (pixonce_oldest_open_operation_seconds{queue="batch"}) > 4 * 3600
        labels: {severity: ticket}
        annotations:
          summary: "A row of a batch has been pending for {{ $value | humanizeDuration }}."

      - alert: PixonceBatchStopped
        expr: max by (job, state) (pixonce_open_batches{state=~"held|waiting"}) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "A batch is {{ $labels.state }}."

      - alert: PixonceProviderFailing
        expr: |
          sum by (job, provider) (rate(pixonce_provider_errors_total[5m]))
            / sum by (job, provider) (rate(pixonce_provider_calls_total[5m])) > 0.25
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.provider }} fail."

      - alert: PixonceProviderSlow
        expr: histogram_quantile(0.95, sum by (job, provider, le) (rate(pixonce_provider_call_seconds_bucket[5m]))) > 5
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "The slowest calls to {{ $labels.provider }} take {{ $value | humanizeDuration }}."

      - alert: PixonceProviderOutOfFunds
        expr: max by (job, provider) (pixonce_operations_awaiting_balance) > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Payments wait for the account at {{ $labels.provider }} to be topped up."

      - alert: PixonceMoneyInDoubt
        expr: |
          max by (job, type) (pixonce_open_cases{type=~"record_mismatch|failed_after_paid|paid_after_failed|unmatched_payout|amount_conflict|missing_at_provider|two_records"}) > 0
        labels: {severity: page}
        annotations:
          summary: "The books and the provider disagree: a {{ $labels.type }} case is open."

      - alert: PixonceCasesWaiting
        expr: max by (job, type) (pixonce_open_cases) > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "Cases of type {{ $labels.type }} have been open for an hour."

      - alert: PixonceSubscriberBehind
        expr: max by (job, subscriber) (pixonce_subscriber_lag_seconds) > 300
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.subscriber }} is {{ $value | humanizeDuration }} behind the event feed."

      - alert: PixonceSubscriberRefusing
        expr: max by (job, subscriber, state) (pixonce_subscriber_failed_events) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.subscriber }} has not accepted some events."

      - alert: PixonceNotReconciled
        expr: |
          time() - max by (job, provider) (pixonce_last_reconciliation_timestamp_seconds) > 1800
            or max by (job, provider) (pixonce_last_reconciliation_complete) == 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.provider }} has had no complete reconciliation lately."

      - alert: PixonceRequestsFailing
        expr: |
          sum by (job) (rate(pixonce_http_requests_total{status=~"5.."}[5m]))
            / sum by (job) (rate(pixonce_http_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of API requests get a 5xx."
