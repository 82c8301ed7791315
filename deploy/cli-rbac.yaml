# The least access that the teardown CLI needs. Bind both `teardown` and `teardown-dependents` to whoever runs it:
#   kubectl create clusterrolebinding teardown --clusterrole teardown --user NAME
#   kubectl create clusterrolebinding teardown-dependents --clusterrole teardown-dependents --user NAME
# The second lets that user read every Secret. Without it, every command that deletes something needs --include hidden.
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
  # Whether the kubelet of a node that looks dead is alive. Only the Leases in kube-node-lease are read.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]
  # A node that has one of these goes by its deletion.
  - apiGroups: [cluster.x-k8s.io, machine.openshift.io]
    resources: [machines]
    verbs: [list, watch, delete]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [list, watch, delete]
  # Whether a pod that was freed or evicted is still wanted, so that its replacement is worth waiting for.
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [list]
  # What goes with a Service.
  - apiGroups: [""]
    resources: [endpoints]
    verbs: [list]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  # What cannot work without a Service, and whether a webhook answers evictions.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  # Which namespaces may hold the controller of a finalizer. Without it, every workload in a request waits for each one.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [list]
  # What takes a snapshot or a balancer along.
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotcontents, volumesnapshots]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways]
    verbs: [list, watch]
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
  # To keep a Service's floating IP or remove its finalizer, and to set Retain on a snapshot that is kept.
  - apiGroups: [""]
    resources: [services]
    verbs: [patch]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotcontents]
    verbs: [patch]
  # The patch removes an attacher's finalizer, and is sent only with --force.
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [delete, patch]
---
# To see all that the garbage collector deletes with a node, a pod, an attachment, a volume, a Service or a namespace.
# teardown asks only for metadata, but RBAC cannot limit a list to that, so whoever has this role can read every Secret.
# It is a role of its own so that applying this file never gives that right to anyone.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-dependents
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list, watch]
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
---
# Needed as well to delete what calls a Service, or a VolumeSnapshotContent by itself. Whoever has it can turn off
# every admission webhook, so bind it only for such a run.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-cluster-objects
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [delete]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [delete]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [delete]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotcontents]
    verbs: [delete]
---
# Needed as well to remove a finalizer, with --drop-finalizer or from an Ingress or a Gateway with --force. RBAC cannot
# limit a patch to finalizers, so bind it only for such a run, and with a RoleBinding where that is enough.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-finalizers
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [patch]
