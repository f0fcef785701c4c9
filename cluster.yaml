# yaml-language-server: $schema=./dist/schemas/cluster.json
# One control plane and three workers, all cax11: 2 cores, 4 GB of memory and 40 GB of disk.
# Every key is described in docs/cluster-yaml.md. Secrets are Terraform variables, and never go here.
version: 1
name: prod
location: nbg1

pools:
  control-plane:
    role: control-plane
    serverType: cax11
    count: 1

  worker-nbg1:
    role: worker
    serverType: cax11
    count: 3 # becomes a nodes map as soon as one node differs
