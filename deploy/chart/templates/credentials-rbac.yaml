{{- with .Values.credentials }}
{{- if .namespaces }}
{{- $identities := printf "%s-identities" $.Release.Name }}
{{- $secrets := printf "%s-secrets" $.Release.Name }}
# What --credentials-from needs in the whole cluster. It reads no Secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $identities }}
rules:
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources:
      - awsclustercontrolleridentities
      - awsclusterroleidentities
      - awsclusterstaticidentities
      - openstackclusteridentities
    verbs: [get]
  # An identity may allow namespaces by their labels.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
---
{{ include "teardown.binding" (dict "root" $ "role" $identities) }}
---
# This role is to be bound in each namespace whose Secrets the operator may use.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $secrets }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
{{- range concat .namespaces .identityNamespaces | uniq }}
---
{{ include "teardown.binding" (dict "root" $ "role" $secrets "namespace" (ternary "" . (eq . "*"))) }}
{{- end }}
{{- end }}
{{- end }}
