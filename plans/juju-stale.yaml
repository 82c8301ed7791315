# Offer connections whose consumer has gone, and SAAS entries whose offer has. The models stay.
# Register every controller that consumes these offers first: a consumer that cannot be found counts as gone.
targets:
  - juju@maas
  - juju@edge
stale: true
# Juju does not record when a consumer vanished, so no other age would select a connection.
staleAfter: 0s
force: true
