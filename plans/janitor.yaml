# A nightly sweep of CI and preview environments, in every enabled AWS region. docs/janitor.md has the runbook.
#   teardown plan -f janitor.yaml
#   teardown apply -f janitor.yaml --yes --report report.md
targets:
  - aws@*
# A resource must match one of these selectors, and the expiry in its `expires` tag must have passed.
selectors:
  - purpose in (ci, preview)
expired: expires
# Anyone can save a resource, with its parts and dependencies, by giving it this tag.
except:
  - keep=true
# Attached data volumes and elastic IPs are deleted too. Buckets, databases and file systems would need `data`.
include: [volumes, addresses]
# A night that would delete more than this changes nothing, and exits 4.
maxDeletions: 1000
# The report groups by the `env` tag, and lists what the next night will delete.
environmentTag: env
ownerTag: owner
expiringWithin: 24h
