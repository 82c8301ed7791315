# Rendered from deploy/chart by `npm run manifests`. Change the chart, and not this file.
apiVersion: v1
kind: Namespace
metadata:
  name: "teardown-system"
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: teardown-controller
  namespace: "teardown-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-controller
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: teardown-controller
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "teardown-controller" }
subjects:
  - { kind: ServiceAccount, name: teardown-controller, namespace: "teardown-system" }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: teardown-controller
  namespace: "teardown-system"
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
  name: teardown-controller
  namespace: "teardown-system"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: teardown-controller }
subjects:
  - { kind: ServiceAccount, name: teardown-controller, namespace: "teardown-system" }
