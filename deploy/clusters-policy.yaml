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
      - { operations: [DELETE], apiGroups: [cluster.x-k8s.io], apiVersions: ["*"], resources: [machinepools] }
      - operations: [DELETE]
        apiGroups: [controlplane.cluster.x-k8s.io]
        apiVersions: ["*"]
        resources: ["*"]
        scope: Namespaced
      - { operations: [DELETE], apiGroups: [""], apiVersions: [v1], resources: [secrets] }
      - { operations: [UPDATE], apiGroups: [cluster.x-k8s.io], apiVersions: ["*"], resources: [clusters] }
  matchConditions:
    - name: deletion-or-probe
      expression: request.operation == 'DELETE' || request.dryRun
  variables:
    - name: finalizers
      expression: "has(params.metadata.finalizers) ? params.metadata.finalizers : []"
    - name: notes
      expression: "has(params.metadata.annotations) ? params.metadata.annotations : {}"
    - name: isGoing
      expression: has(params.metadata.deletionTimestamp) || has(namespaceObject.metadata.deletionTimestamp)
    - name: isEmptying
      expression: >-
        variables.isGoing && 'teardown-orchestrator.internal/cluster' in variables.finalizers &&
        !('teardown-orchestrator.internal/released' in variables.notes)
    - name: isNeededInside
      expression: >-
        request.resource.resource == 'machinepools' ? dyn(oldObject).spec.clusterName == params.metadata.name :
        request.resource.resource == 'secrets' ? oldObject.metadata.name == params.metadata.name + '-kubeconfig' :
        has(params.spec.controlPlaneRef) && params.spec.controlPlaneRef.kind == request.kind.kind &&
        params.spec.controlPlaneRef.name == oldObject.metadata.name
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
        !(variables.isEmptying && variables.isNeededInside || variables.isGoing && variables.isLogin)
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
