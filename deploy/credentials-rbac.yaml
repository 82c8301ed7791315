# Rendered from deploy/chart by `npm run manifests`. Change the chart, and not this file.
# What --credentials-from needs in the whole cluster. It reads no Secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-identities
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
# This role is to be bound in each namespace whose Secrets the operator may use.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-secrets
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: teardown-identities
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "teardown-identities" }
subjects:
  - { kind: ServiceAccount, name: teardown-controller, namespace: "teardown-system" }
