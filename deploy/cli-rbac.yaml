# The least access that the teardown CLI needs. Bind `teardown` to whoever runs it:
#   kubectl create clusterrolebinding teardown --clusterrole teardown --user NAME
# For plan, explain and scan alone, keep only the rules whose verbs are get, list and watch.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown
rules:
  # Its uid identifies the cluster.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, services]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [cluster.x-k8s.io, machine.openshift.io]
    resources: [machines]
    verbs: [list, watch]
  # What goes with a Service.
  - apiGroups: [""]
    resources: [endpoints]
    verbs: [list]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [nodes, persistentvolumeclaims, persistentvolumes, pods, services]
    verbs: [delete]
  # To cordon or taint a node, and to set Retain on a volume that is kept.
  - apiGroups: [""]
    resources: [nodes, persistentvolumes]
    verbs: [patch]
  # The patch removes an attacher's finalizer, and is sent only with --force.
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [delete, patch]
---
# Needed as well for a namespace or an `object`, since a namespace may hold anything. It can read every Secret and
# delete anything, so bind it with a RoleBinding in just the namespaces that are to go:
#   kubectl -n NAMESPACE create rolebinding teardown --clusterrole teardown-namespace --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-namespace
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list, delete]
