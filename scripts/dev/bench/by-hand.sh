#!/bin/sh
# The baseline: resizes workers of the lab's hcl layout as people do by hand. Usage: by-hand.sh INDEX...
# It takes no snapshot, reads no plan, lets the provider cut the power, and does not look at the workloads afterwards.
set -eu

boot_and_ready() {
  kubectl get node "$1" -o 'jsonpath={.status.nodeInfo.bootID} {.status.conditions[?(@.type=="Ready")].status}'
}

for index; do
  node=lab-worker-$index
  before=$(boot_and_ready "$node")
  kubectl drain "$node" --ignore-daemonsets --delete-emptydir-data
  tofu apply -auto-approve -input=false -target "hcloud_server.worker[$index]"
  until now=$(boot_and_ready "$node") && [ "${now% *}" != "${before% *}" ] && [ "${now#* }" = True ]; do
    sleep 0.1
  done
  ssh -F .lab/ssh/config -o BatchMode=yes "$node" df -h /
  kubectl uncordon "$node"
done
