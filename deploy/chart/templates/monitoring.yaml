{{- $name := include "teardown.name" . }}
{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  {{- with .Values.serviceMonitor.labels }}
  labels: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector:
    matchLabels: {{- include "teardown.labels" . | nindent 6 }}
  endpoints:
    - { port: http, path: /metrics }
{{- end }}
{{- if .Values.alerts.enabled }}
{{- $ours := printf "namespace=%q" .Release.Namespace }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  {{- with .Values.alerts.labels }}
  labels: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  groups:
    - name: teardown
      rules:
        - alert: TeardownOperatorDown
          expr: absent(teardown_leader{ {{- $ours -}} } == 1)
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No teardown operator is working, so hooked Machines and Clusters cannot finish deleting.
        - alert: TeardownOperatorNotReady
          expr: teardown_ready{ {{- $ours -}} } == 0 and teardown_shards_held{ {{- $ours -}} } > 0
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: The teardown operator cannot watch its objects, so their deletions wait. Its log and /readyz say why.
        - alert: TeardownObjectStalled
          expr: sum by (kind) (teardown_objects{ {{- $ours }}, phase=~"Blocked|Stuck|CloudError|Refused|Invalid"}) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: {{ `"A {{ $labels.kind }} needs attention. Its Events say why."` }}
        - alert: TeardownPassesFailing
          expr: sum by (kind) (rate(teardown_passes_total{ {{- $ours }}, result="error"}[5m])) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: {{ `"The teardown operator keeps failing on a {{ $labels.kind }}. Its log says why."` }}
        - alert: TeardownSweepStoodDown
          expr: max(teardown_sweep_stood_down{ {{- $ours -}} }) == 1
          for: 30m
          labels: { severity: warning }
          annotations:
            summary: Too many nodes look dead, so the sweep of stale VolumeAttachments has stopped.
{{- end }}
