{{- if eq .Values.sweep.mode "delete" }}
{{- $role := printf "%s-sweep-delete" .Release.Name }}
# What --sweep-delete needs, beside sweep-rbac.yaml. Without `patch`, it cannot remove a finalizer.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
rules:
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [delete]
---
{{ include "teardown.binding" (dict "root" . "role" $role) }}
{{- end }}
