{{- $name := include "teardown.name" . }}
{{- if .Values.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote .Release.Namespace }}
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
  - apiGroups: [teardown-orchestrator.internal]
    resources: [teardowns]
    verbs: [list, watch, get]
  - apiGroups: [teardown-orchestrator.internal]
    resources: [teardowns/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- if or .Values.machines .Values.clusters }}
  - apiGroups: [cluster.x-k8s.io, machine.openshift.io]
    resources: [machines]
    verbs: [list, watch, get, patch]
  # For the condition TeardownReady.
  - apiGroups: [cluster.x-k8s.io, machine.openshift.io]
    resources: [machines/status]
    verbs: [patch]
  # Nothing is deleted for a Machine whose Cluster is paused.
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [get]
  # These say where a Machine's cloud is, and which instance and network are its own.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [awsclusters, awsmachines, openstackclusters, openstackmachines, openstackservers]
    verbs: [get]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [awsmanagedcontrolplanes]
    verbs: [get]
  # An OpenShift Machine's instance must have this cluster's infra id.
  - apiGroups: [config.openshift.io]
    resources: [infrastructures]
    resourceNames: [cluster]
    verbs: [get]
  {{- end }}
---
{{ include "teardown.binding" (dict "root" . "role" $name) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, create, update, delete]
  # The key that seals stored plans. RBAC cannot limit a create to one name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [teardown-state-key]
    verbs: [get]
  # Plans that are too large for their objects.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }} }
{{- range .Values.extraClusterRoles }}
---
{{ include "teardown.binding" (dict "root" $ "role" . "name" (printf "%s-%s" $name .)) }}
{{- end }}
