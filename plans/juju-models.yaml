# A model and the model on another controller that consumes its offers.
# Volumes are released and kept, and one that Juju cannot release blocks the plan.
# A relation that one side has not dropped after two minutes is forced.
targets:
  - juju@edge:model/admin/k8s-worker
  - juju@maas:model/admin/default
forceAfter: 2m
