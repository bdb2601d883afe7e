# Example alert rules for Prometheus. They expect the scrape job to be called weir.
groups:
  - name: weir
    rules:
      - alert: WeirDown
        expr: up{job="weir"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the scrape's key"

      - alert: WeirStoreDown
        expr: weir_store_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot use its {{ $labels.store }} ({{ $labels.kind }})"

      - alert: WeirStoreBacklog
        expr: min_over_time(weir_store_backlog[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Writes have waited on {{ $labels.instance }}'s {{ $labels.store }} for ten minutes"

      - alert: WeirLedgerSlow
        expr: weir_ledger_lag_seconds > 0.5
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Commits on {{ $labels.instance }} take over half a second, and every call waits for one"

      - alert: WeirNoLeader
        expr: max by (job) (weir_leader) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No node runs the background jobs

      - alert: WeirNearlyFull
        expr: weir_load_signal_ratio > 0.75
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.signal }} on {{ $labels.instance }} is at {{ $value | humanizePercentage }}"

      - alert: WeirShedding
        expr: sum by (job, priority) (rate(weir_refusals_total{cause="server_is_overloaded", priority!="low"}[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Calls of {{ $labels.priority }} priority are being shed"

      - alert: WeirCallsFailing
        expr: |
          sum by (job, model) (rate(weir_requests_total{outcome="failed"}[5m]))
            / sum by (job, model) (rate(weir_requests_total[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.model }} fail, even after retries"

      - alert: WeirDeploymentFailing
        expr: max by (job, model, deployment) (weir_deployment_state{state="failing"}) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The deployment {{ $labels.deployment }} of {{ $labels.model }} keeps failing"

      - alert: WeirProviderRefusesAccount
        expr: sum by (job, model, deployment) (increase(weir_failed_attempts_total{trouble="account"}[10m])) > 0
        labels: { severity: critical }
        annotations:
          summary: "The provider of {{ $labels.model }} refuses the gateway's own key or balance"

      - alert: WeirSlowFirstToken
        expr: |
          histogram_quantile(0.95,
            sum by (job, model, le) (rate(gen_ai_server_time_to_first_token_seconds_bucket[5m]))) > 10
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "One stream in twenty from {{ $labels.model }} takes {{ $value | humanizeDuration }} to begin"

      - alert: WeirSpendJump
        expr: |
          sum by (job) (increase(weir_cost_dollars_total[1h]))
            > 10 + 3 * sum by (job) (increase(weir_cost_dollars_total[1h] offset 1d))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The last hour cost ${{ $value | humanize }}, over three times as much as yesterday's"
