# Whoever may write a Teardown borrows the operator's cloud credentials, within its --allow and --permit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: teardowns.teardown-orchestrator.internal
  annotations:
    # Deleting the CRD would delete every Teardown.
    helm.sh/resource-policy: keep
spec:
  group: teardown-orchestrator.internal
  scope: Cluster
  names:
    kind: Teardown
    plural: teardowns
    singular: teardown
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Targets, type: string, jsonPath: .status.targets }
        - { name: Phase, type: string, jsonPath: .status.phase }
        - { name: Deleted, type: integer, jsonPath: .status.deleted }
        - { name: Planned, type: integer, jsonPath: .status.deletions }
        - { name: Plan, type: string, jsonPath: .status.planId }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
        - { name: Done, type: integer, jsonPath: .status.stepsDone, priority: 1 }
        - { name: Steps, type: integer, jsonPath: .status.steps, priority: 1 }
        - { name: Message, type: string, jsonPath: .status.message, priority: 1 }
      schema:
        openAPIV3Schema:
          description: Deletes infrastructure in an order that works, once. Deleting this object stops it.
          type: object
          required: [spec]
          # Older API servers cannot estimate the cost of comparing the results of filter or map, and refuse such a CRD.
          x-kubernetes-validations:
            - message: >-
                action, targets, tags, selectors, names, olderThan, expired, include, cascade, stale and volume
                cannot change once it has started, since what it has half deleted would be forgotten. Create another Teardown.
              rule: >-
                !has(oldSelf.status) || !has(oldSelf.status.startedAt) || (self.spec.targets == oldSelf.spec.targets &&
                (has(self.spec.action) && self.spec.action == 'free') == (has(oldSelf.spec.action) && oldSelf.spec.action == 'free') &&
                (has(self.spec.tags) ? has(oldSelf.spec.tags) && self.spec.tags == oldSelf.spec.tags : !has(oldSelf.spec.tags)) &&
                (has(self.spec.selectors) ? has(oldSelf.spec.selectors) && self.spec.selectors == oldSelf.spec.selectors : !has(oldSelf.spec.selectors)) &&
                (has(self.spec.names) ? has(oldSelf.spec.names) && self.spec.names == oldSelf.spec.names : !has(oldSelf.spec.names)) &&
                (has(self.spec.olderThan) ? has(oldSelf.spec.olderThan) && self.spec.olderThan == oldSelf.spec.olderThan : !has(oldSelf.spec.olderThan)) &&
                (has(self.spec.expired) ? has(oldSelf.spec.expired) && self.spec.expired == oldSelf.spec.expired : !has(oldSelf.spec.expired)) &&
                (!has(self.spec.include) || self.spec.include.all(word, word == 'hidden' || has(oldSelf.spec.include) && word in oldSelf.spec.include)) &&
                (!has(oldSelf.spec.include) || oldSelf.spec.include.all(word, word == 'hidden' || has(self.spec.include) && word in self.spec.include)) &&
                (has(self.spec.volume) ? has(oldSelf.spec.volume) && self.spec.volume == oldSelf.spec.volume : !has(oldSelf.spec.volume)) &&
                (has(self.spec.cascade) && self.spec.cascade) == (has(oldSelf.spec.cascade) && oldSelf.spec.cascade) &&
                (has(self.spec.stale) && self.spec.stale) == (has(oldSelf.spec.stale) && oldSelf.spec.stale))
          properties:
            spec:
              description: The keys of a spec file, but for fenceCommand, and when to start.
              type: object
              required: [targets]
              # Pruning would silently drop a misspelt `keep`. An unknown key is stored, and the operator refuses it.
              x-kubernetes-preserve-unknown-fields: true
              not:
                required: [fenceCommand]
              x-kubernetes-validations:
                - message: volume only narrows what stale selects
                  rule: "!has(self.volume) || (has(self.stale) && self.stale)"
                - message: forceAfter implies force, but force is false
                  rule: "!has(self.forceAfter) || !has(self.force) || self.force"
              properties:
                action:
                  description: >-
                    free deletes no target, but makes the least change that gets each one moving again. The operator
                    needs --permit free. The default is delete.
                  type: string
                  enum: [delete, free]
                targets:
                  description: Addresses or native ids. A provider or a kind alone selects by a filter, or by stale.
                  type: array
                  minItems: 1
                  maxItems: 1000
                  items: { type: string, minLength: 1, maxLength: 2048 }
                keep:
                  description: Never deleted, nor their parts, nor what they need.
                  type: array
                  maxItems: 1000
                  items: { type: string, minLength: 1, maxLength: 2048 }
                include:
                  description: >-
                    Also delete what would be released and kept. The word hidden accepts the loss of what the operator
                    cannot see. It needs --permit hidden, and can be added after the start.
                  type: array
                  maxItems: 7
                  items: { type: string, enum: [volumes, addresses, snapshots, machines, data, pods, hidden] }
                tags:
                  description: Every key must match. An empty value matches a plain tag.
                  type: object
                  maxProperties: 50
                  additionalProperties: { type: string, maxLength: 2048 }
                selectors:
                  description: Tags or labels, in kubectl's selector grammar. Any one may match.
                  type: array
                  minItems: 1
                  maxItems: 100
                  items: { type: string, minLength: 1, maxLength: 2048 }
                names:
                  description: Name patterns such as ci-*. Any one may match.
                  type: array
                  minItems: 1
                  maxItems: 100
                  items: { type: string, minLength: 1, maxLength: 2048 }
                olderThan:
                  description: The least age, such as 7d. An unknown age is never old.
                  type: string
                  maxLength: 100
                  pattern: ^(0|([0-9]{1,9}(\.[0-9]{1,3})?(ms|s|m|h|d)){1,5})$
                expired:
                  description: The tag that holds an expiry, which must have passed.
                  type: string
                  minLength: 1
                  maxLength: 2048
                except:
                  description: Selectors. What any one matches is protected as by keep.
                  type: array
                  minItems: 1
                  maxItems: 100
                  items: { type: string, minLength: 1, maxLength: 2048 }
                expiringWithin:
                  description: Record in the plan what will be selected within this time.
                  type: string
                  maxLength: 100
                  pattern: ^(0|([0-9]{1,9}(\.[0-9]{1,3})?(ms|s|m|h|d)){1,5})$
                ownerTag:
                  description: The tag that says whose a resource is. The default is owner.
                  type: string
                  minLength: 1
                  maxLength: 2048
                environmentTag:
                  description: The tag that says which environment a resource is in.
                  type: string
                  minLength: 1
                  maxLength: 2048
                stale:
                  description: Select what is stale, such as attachments to a lost node.
                  type: boolean
                staleAfter:
                  description: The least age that stale selects. The default is 10m.
                  type: string
                  pattern: ^(0|([0-9]{1,9}(\.[0-9]{1,3})?(ms|s|m|h|d)){1,5})$
                volume:
                  description: Narrows stale to one PV, claim or disk id.
                  type: string
                  minLength: 1
                  maxLength: 2048
                mustExist:
                  description: A target or a filter that finds nothing blocks the plan.
                  type: boolean
                cascade:
                  description: Also delete what cannot live without a target.
                  type: boolean
                force:
                  description: Allow forceful steps. The operator needs --permit force.
                  type: boolean
                forceAfter:
                  description: How long each gentler attempt gets. It implies force. The default is 1m.
                  type: string
                  pattern: ^(0|([0-9]{1,9}(\.[0-9]{1,3})?(ms|s|m|h|d)){1,5})$
                unlock:
                  description: Lift the cloud's own locks. The operator needs --permit unlock.
                  type: boolean
                assumeFenced:
                  description: An unreachable node is powered off. The operator needs --permit assumeFenced.
                  type: boolean
                maxUnavailable:
                  description: How many nodes are drained or fenced at once, as a number or a share. The default is 10%.
                  x-kubernetes-int-or-string: true
                  minimum: 1
                  pattern: ^([1-9][0-9]?|100)%$
                dropFinalizers:
                  description: Finalizers whose controllers are gone for good. The operator needs --permit dropFinalizers.
                  type: array
                  maxItems: 100
                  items: { type: string, minLength: 1, maxLength: 2048 }
                snapshotFirst:
                  description: Snapshot each data volume and database before it is deleted.
                  type: boolean
                finalSnapshots:
                  description: The volumes and databases to snapshot before they are deleted. Each is a target too, with its scope and id.
                  type: array
                  items:
                    type: string
                finalSnapshotNames:
                  description: For databases among finalSnapshots, by address, the name of the snapshot.
                  type: object
                  additionalProperties:
                    type: string
                keepIfData:
                  description: Targets that a Terraform state gave. Data among them is kept, unless include has data.
                  type: array
                  items:
                    type: string
                keepClusterData:
                  description: Also keep the ordinary volumes and snapshots that have a cluster's markers, unless include covers them.
                  type: boolean
                maxDeletions:
                  description: A plan that deletes more resources than this is blocked.
                  type: integer
                  minimum: 0
                requireApproval:
                  description: Change nothing until approvedPlan equals status.planId.
                  type: boolean
                approvedPlan:
                  description: The only plan that may run.
                  type: string
                  pattern: ^[0-9a-f]{20}$
                notBefore:
                  description: Change nothing before this time.
                  type: string
                  format: date-time
            status:
              type: object
              properties:
                phase:
                  type: string
                  enum:
                    [AwaitingApproval, Scheduled, Planned, Deleting, Done, Blocked, Stuck, CloudError, Refused, Invalid]
                message: { type: string }
                observedGeneration: { type: integer, format: int64 }
                conditions:
                  description: Complete and Stalled.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: { type: string }
                      status: { type: string, enum: ["True", "False", Unknown] }
                      reason: { type: string }
                      message: { type: string }
                      observedGeneration: { type: integer, format: int64 }
                      lastTransitionTime: { type: string, format: date-time }
                targets:
                  description: The first target, and how many others there are.
                  type: string
                planId:
                  description: A digest of what the plan would do, and the name to approve it by.
                  type: string
                plan:
                  description: The plan, for people. Long lists are cut short; state has all of it.
                  type: object
                  properties:
                    clouds:
                      type: array
                      items:
                        type: object
                        properties:
                          provider: { type: string }
                          scope: { type: string }
                          id: { type: string }
                          label: { type: string }
                    steps:
                      type: array
                      items:
                        type: object
                        properties:
                          goal: { type: string }
                          address: { type: string }
                          name: { type: string }
                          reason: { type: string }
                    omittedSteps: { type: integer }
                    notFound:
                      description: The targets that do not exist, and where the operator looked for them.
                      type: array
                      items:
                        type: object
                        properties:
                          target: { type: string }
                          lookedIn: { type: string }
                    kept:
                      type: array
                      items:
                        type: object
                        properties:
                          address: { type: string }
                          name: { type: string }
                          reason: { type: string }
                    warnings:
                      type: array
                      items: { type: string }
                steps: { type: integer }
                stepsDone: { type: integer }
                deletions:
                  description: How many resources and links the plan deletes.
                  type: integer
                deleted:
                  description: How many of those were seen to be gone.
                  type: integer
                obstacles:
                  description: What blocks the plan, or what is stuck.
                  type: array
                  items:
                    type: object
                    properties:
                      address: { type: string }
                      code: { type: string }
                      reason: { type: string }
                      remedy: { type: string }
                      heldBy: { type: string }
                plannedAt: { type: string, format: date-time }
                startedAt: { type: string, format: date-time }
                completedAt: { type: string, format: date-time }
                state:
                  description: The sealed plan and its progress, as gzipped JSON in base64. It is dropped when done.
                  type: string
