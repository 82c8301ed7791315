# Rendered from deploy/chart by `npm run manifests`. Change the chart, and not this file.
# What --sweep-delete needs, beside sweep-rbac.yaml. Without `patch`, it cannot remove a finalizer.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-sweep-delete
rules:
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [delete]
  # To see what the garbage collector would delete with an attachment. The operator asks only for metadata, but RBAC
  # cannot limit a list to that, so this rule lets it read every Secret. With --permit hidden, it needs no such rule.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: teardown-sweep-delete
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "teardown-sweep-delete" }
subjects:
  - { kind: ServiceAccount, name: teardown-controller, namespace: "teardown-system" }
