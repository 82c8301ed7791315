# Rendered from deploy/chart by `npm run manifests`. Change the chart, and not this file.
# What --clusters needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-clusters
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
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: teardown-clusters
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "teardown-clusters" }
subjects:
  - { kind: ServiceAccount, name: teardown-controller, namespace: "teardown-system" }
