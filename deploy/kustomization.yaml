apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crd.yaml
  - rbac.yaml
  - deployment.yaml
  # - credentials-rbac.yaml
  # - clusters-rbac.yaml
  # - clusters-policy.yaml
  # - monitoring.yaml
  # - sweep-rbac.yaml
  # - sweep-delete-rbac.yaml
images:
  # No image is published. Build one from the Dockerfile, and name it here.
  - name: teardown
    newName: registry.example/teardown
    newTag: 0.1.0
# The operator does not start until you name the clouds that it may use:
# patches:
#   - target: { kind: Deployment }
#     patch: |
#       - { op: add, path: /spec/template/spec/containers/0/args/-, value: --allow=aws@eu-west-1 }
