{{- if ne .Values.sweep.mode "none" }}
{{- $role := printf "%s-sweep" .Release.Name }}
# What --sweep needs. It only reads.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
rules:
  # Its uid identifies the cluster.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes, persistentvolumeclaims, persistentvolumes, pods]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [list]
---
{{ include "teardown.binding" (dict "root" . "role" $role) }}
{{- end }}
