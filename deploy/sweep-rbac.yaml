# Rendered from deploy/chart by `npm run manifests`. Change the chart, and not this file.
# What --sweep needs. It only reads.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-sweep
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
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: teardown-sweep
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "teardown-sweep" }
subjects:
  - { kind: ServiceAccount, name: teardown-controller, namespace: "teardown-system" }
