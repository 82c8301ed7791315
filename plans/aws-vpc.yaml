# A VPC and all that runs in it, but for one database disk.
targets:
  - aws:vpc/staging
cascade: true
include: [volumes, addresses]
keep:
  - aws:volume/database-data
maxDeletions: 200
