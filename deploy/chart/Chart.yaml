apiVersion: v2
name: teardown
description: The teardown operator, which deletes cloud infrastructure for Teardown objects, Machines and Clusters.
type: application
version: 0.1.0
appVersion: 0.1.0
# The CRD uses validation rules.
kubeVersion: ">=1.25.0-0"
