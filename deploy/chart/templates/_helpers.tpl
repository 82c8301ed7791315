{{- define "teardown.name" -}}
{{ .Release.Name }}-controller
{{- end }}

{{- define "teardown.labels" -}}
app.kubernetes.io/name: teardown
{{- end }}

{{/* Not empty if the API server has ValidatingAdmissionPolicies. */}}
{{- define "teardown.servesPolicies" -}}
{{ if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}true{{ end }}
{{- end }}

{{/* Binds a ClusterRole to the operator. Takes root, role, and optionally name and namespace. */}}
{{- define "teardown.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .namespace }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  name: {{ .name | default .role }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote .role }} }
subjects:
  - { kind: ServiceAccount, name: {{ include "teardown.name" .root }}, namespace: {{ quote .root.Release.Namespace }} }
{{- end }}
