# Offer connections whose consumer has gone, and SAAS entries whose offer has. The models stay.
targets:
  - juju@maas
  - juju@edge
stale: true
force: true
