# Rendered from deploy/chart by `npm run manifests`. Change the chart, and not this file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: teardown-controller
  namespace: "teardown-system"
spec:
  groups:
    - name: teardown
      rules:
        - alert: TeardownOperatorDown
          expr: absent(teardown_leader{namespace="teardown-system"} == 1)
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No teardown operator is working, so hooked Machines and Clusters cannot finish deleting.
        - alert: TeardownOperatorNotReady
          expr: teardown_ready{namespace="teardown-system"} == 0 and teardown_shards_held{namespace="teardown-system"} > 0
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: The teardown operator cannot watch its objects, so their deletions wait. Its log and /readyz say why.
        - alert: TeardownObjectStalled
          expr: sum by (kind) (teardown_objects{namespace="teardown-system", phase=~"Blocked|Stuck|CloudError|Refused|Invalid"}) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "A {{ $labels.kind }} needs attention. Its Events say why."
        - alert: TeardownPassesFailing
          expr: sum by (kind) (rate(teardown_passes_total{namespace="teardown-system", result="error"}[5m])) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "The teardown operator keeps failing on a {{ $labels.kind }}. Its log says why."
        - alert: TeardownSweepStoodDown
          expr: max(teardown_sweep_stood_down{namespace="teardown-system"}) == 1
          for: 30m
          labels: { severity: warning }
          annotations:
            summary: Too many nodes look dead, so the sweep of stale VolumeAttachments has stopped.
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: teardown-controller
  namespace: "teardown-system"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: teardown
  endpoints:
    - { port: http, path: /metrics }
