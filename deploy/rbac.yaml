# The least that the operator needs for Teardowns of cloud resources and for Machine hooks. It reads no Secret, and
# deletes nothing in the cluster but its own Leases. docs/operator.md says what the sweep and Kubernetes targets add.
apiVersion: v1
kind: Namespace
metadata:
  name: teardown-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: teardown-controller
  namespace: teardown-system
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
  # Only for --machines.
  - apiGroups: [cluster.x-k8s.io, machine.openshift.io]
    resources: [machines]
    verbs: [list, watch, get, patch]
  # Nothing is deleted for a Machine whose Cluster is paused.
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: teardown-controller
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: teardown-controller }
subjects:
  - { kind: ServiceAccount, name: teardown-controller, namespace: teardown-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: teardown-controller
  namespace: teardown-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: teardown-controller
  namespace: teardown-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: teardown-controller }
subjects:
  - { kind: ServiceAccount, name: teardown-controller, namespace: teardown-system }
