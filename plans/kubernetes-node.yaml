# A node and its instance. A Ready node is drained; one that is not is powered off and tainted first.
targets:
  - kubernetes:node/worker01
include: [machines]
