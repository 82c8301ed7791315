{{- if .Values.clusters }}
{{- $role := printf "%s-clusters" .Release.Name }}
# What --clusters needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
rules:
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [list, watch, patch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters/status]
    verbs: [patch]
  # The operator waits for them to go, and checks that clusters-policy.yaml holds them.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinepools]
    verbs: [list, watch]
---
{{ include "teardown.binding" (dict "root" . "role" $role) }}
{{- end }}
