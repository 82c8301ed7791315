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
  {{- if not (has "hidden" .Values.permit) }}
  # To see what the garbage collector would delete with an attachment. The operator asks only for metadata, but RBAC
  # cannot limit a list to that, so this rule lets it read every Secret. With --permit hidden, it needs no such rule.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list]
  {{- end }}
---
{{ include "teardown.binding" (dict "root" . "role" $role) }}
{{- end }}
