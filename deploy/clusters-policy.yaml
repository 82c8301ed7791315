# Rendered from deploy/chart by `npm run manifests`. Change the chart, and not this file.
# These objects have no deletion hook, and a finalizer does not stop their controllers. So the API server refuses to
# delete them while the operator still needs them for a hooked Cluster that is being deleted. It needs Kubernetes 1.30.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: teardown-clusters
spec:
  # A fault in this policy must not stop the deletion of every Secret. The operator reports a policy that does not work.
  failurePolicy: Ignore
  # Before Cluster API 1.11, this is v1beta1.
  paramKind: { apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster }
  matchConstraints:
    resourceRules:
      - { operations: [DELETE], apiGroups: [cluster.x-k8s.io], apiVersions: ["*"], resources: [machinepools, machines] }
      - operations: [DELETE]
        apiGroups: [controlplane.cluster.x-k8s.io, infrastructure.cluster.x-k8s.io]
        apiVersions: ["*"]
        resources: ["*"]
        scope: Namespaced
      - { operations: [DELETE], apiGroups: [""], apiVersions: [v1], resources: [secrets] }
      - { operations: [DELETE], apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], resources: [rolebindings] }
      - { operations: [UPDATE], apiGroups: [cluster.x-k8s.io], apiVersions: ["*"], resources: [clusters] }
  matchConditions:
    - name: deletion-or-probe
      expression: request.operation == 'DELETE' || request.dryRun
    - name: not-moved-by-clusterctl
      expression: >-
        !has(oldObject.metadata.annotations) ||
        !('clusterctl.cluster.x-k8s.io/delete-for-move' in oldObject.metadata.annotations)
  variables:
    - name: finalizers
      expression: "has(params.metadata.finalizers) ? params.metadata.finalizers : []"
    - name: notes
      expression: "has(params.metadata.annotations) ? params.metadata.annotations : {}"
    - name: isHooked
      expression: "'teardown-orchestrator.internal/cluster' in variables.finalizers"
    - name: isGoing
      expression: has(params.metadata.deletionTimestamp) || has(namespaceObject.metadata.deletionTimestamp)
    - name: isEmptying
      expression: >-
        variables.isGoing && variables.isHooked && !('teardown-orchestrator.internal/released' in variables.notes)
    # A Machine has a hook. But if it is deleted before its Cluster, it is drained and released as in a rollout.
    - name: isNode
      expression: >-
        request.resource.group == 'cluster.x-k8s.io' && dyn(oldObject).spec.clusterName == params.metadata.name &&
        (request.resource.resource == 'machinepools' || !has(params.metadata.deletionTimestamp))
    - name: isReferredTo
      expression: >-
        ['controlPlaneRef', 'infrastructureRef'].exists(field, field in params.spec &&
        params.spec[field].kind == request.kind.kind && params.spec[field].name == oldObject.metadata.name)
    # The namespace controller and a foreground deletion delete an AWSMachine directly, whatever hooks its Machine has.
    - name: isInfrastructure
      expression: >-
        request.resource.group == 'infrastructure.cluster.x-k8s.io' && !request.kind.kind.endsWith('Template') &&
        has(oldObject.metadata.labels) && 'cluster.x-k8s.io/cluster-name' in oldObject.metadata.labels &&
        oldObject.metadata.labels['cluster.x-k8s.io/cluster-name'] == params.metadata.name
    - name: isKubeconfig
      expression: request.resource.resource == 'secrets' && oldObject.metadata.name == params.metadata.name + '-kubeconfig'
    - name: isNeededInside
      expression: variables.isNode || variables.isReferredTo || variables.isInfrastructure || variables.isKubeconfig
    # Nobody can create this binding again in a namespace that is being deleted.
    - name: isRightToRead
      expression: >-
        request.resource.resource == 'rolebindings' && dyn(oldObject).roleRef.name == 'teardown-secrets' &&
        variables.isHooked && has(namespaceObject.metadata.deletionTimestamp)
    # The infrastructure provider needs this Secret too, until Cluster API removes its own finalizer.
    - name: isLogin
      expression: >-
        request.resource.resource == 'secrets' &&
        variables.finalizers.exists(each, each in ['teardown-orchestrator.internal/cluster', 'cluster.cluster.x-k8s.io']) &&
        'teardown-orchestrator.internal/infrastructure' in variables.notes &&
        variables.notes['teardown-orchestrator.internal/infrastructure'].contains('"kind":"Secret","name":"' + oldObject.metadata.name + '"')
  validations:
    - expression: >-
        request.operation != 'DELETE' ||
        !(variables.isEmptying && variables.isNeededInside || variables.isGoing && variables.isLogin ||
        variables.isRightToRead)
      messageExpression: >-
        'The teardown operator still needs this object to delete the Cluster ' + params.metadata.name +
        '. To go on without the operator, remove the label teardown-orchestrator.internal/hook from that Cluster.'
    - expression: >-
        request.operation != 'UPDATE' || object.metadata.name != params.metadata.name ||
        !has(object.metadata.annotations) || !('teardown-orchestrator.internal/probe' in object.metadata.annotations)
      message: teardown-orchestrator.internal/probe shows that this policy is in force.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: teardown-clusters
spec:
  policyName: teardown-clusters
  validationActions: [Deny]
  # Each labelled Cluster in the request's own namespace.
  paramRef:
    selector:
      matchLabels: { teardown-orchestrator.internal/hook: pre-delete }
    parameterNotFoundAction: Allow
