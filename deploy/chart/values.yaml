image:
  # No image is published. Build one from deploy/Dockerfile, and name it here.
  repository: teardown
  # The default is the chart's appVersion. To pin a digest, write TAG@sha256:DIGEST.
  tag: ""
  pullSecrets: []

# The clouds that the operator may reach with its own login, such as aws@eu-west-1 or openstack@prod.
allow: []
# What objects may ask for: force, unlock, assumeFenced, dropFinalizers, free or hidden.
permit: []
# Whether every Teardown waits until its plan is approved.
requireApproval: false
# The keys of the CLI's configuration file: allow, forbid and maxDeletions. Quote each account's id, as in
# forbid: { aws: ["012345678901"] }, because Helm drops the leading zero of a number.
config: {}

# The namespaces whose Machines are hooked, or "*" for all.
machines: []
# The same for Clusters. Each must be in credentials.namespaces too.
clusters: []
# The ValidatingAdmissionPolicy that holds a hooked Cluster's MachinePools, control plane, infrastructure and Secrets
# while the operator needs them. Before Kubernetes 1.30, the chart leaves it out.
admissionPolicy: true

credentials:
  # The namespaces whose Machines and Clusters use the login in their own Secret, or "*" for all.
  # Each must exist. The operator is allowed to read every Secret there.
  namespaces: []
  # The Keystone and Kubernetes API endpoints that such a Secret may point to, as URLs or address ranges.
  endpoints: []
  # The namespaces that hold the Secrets of cluster-scoped identities, such as capa-system.
  identityNamespaces: []
  # Where Cluster API's AWS provider runs. The default is capa-system.
  capaNamespace: ""

sweep:
  # What to do with stale VolumeAttachments: none, report or delete.
  # With delete, the operator may list every object, and so read every Secret, unless permit has hidden.
  mode: none
  interval: 5m
  limit: 10
  staleAfter: 10m

replicas: 2
# How many replicas can work at once. The others stand by.
shards: 1
extraArgs: []
extraEnv: []
# Existing ClusterRoles to bind as well, such as those of deploy/cli-rbac.yaml.
extraClusterRoles: []

serviceAccount:
  # Such as eks.amazonaws.com/role-arn.
  annotations: {}
resources:
  requests: { cpu: 100m, memory: 256Mi }
  limits: { memory: 1Gi }
nodeSelector: {}
tolerations: []
priorityClassName: ""

disruptionBudget:
  enabled: true
# These two need the Prometheus operator's CRDs.
serviceMonitor:
  enabled: false
  labels: {}
alerts:
  enabled: false
  labels: {}

# Set this to false if another tool owns the CRD.
installCRD: true
# For rendered manifests. With helm install, use --create-namespace instead.
createNamespace: false
