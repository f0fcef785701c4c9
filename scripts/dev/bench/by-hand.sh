#!/bin/sh
# The baseline: resizes workers of the lab's hcl layout as a careful person does by hand. Usage: by-hand.sh PAUSE INDEX...
# It takes no snapshot, reads no plan, and does not look at the workloads afterwards. PAUSE is the seconds between two polls.
set -eu
pause=$1
shift

boot_and_ready() {
  kubectl get node "$1" -o 'jsonpath={.status.nodeInfo.bootID} {.status.conditions[?(@.type=="Ready")].status}'
}

hetzner() {
  echo "Authorization: Bearer $HCLOUD_TOKEN" | curl -fsS --noproxy '*' -H @- -X "$1" "$HCLOUD_ENDPOINT$2"
}

for index; do
  node=lab-worker-$index
  server=/servers/$(hetzner GET "/servers?name=$node" | grep -o '"id": *[0-9]*' | sed -n '1s/[^0-9]//gp')
  before=$(boot_and_ready "$node")
  kubectl drain "$node" --ignore-daemonsets --delete-emptydir-data
  hetzner POST "$server/actions/shutdown"
  until hetzner GET "$server" | grep -q '"status": *"off"'; do sleep "$pause"; done
  tofu apply -auto-approve -input=false -target "hcloud_server.worker[$index]"
  until now=$(boot_and_ready "$node") && [ "${now% *}" != "${before% *}" ] && [ "${now#* }" = True ]; do
    sleep "$pause"
  done
  ssh -F .lab/ssh/config -o BatchMode=yes "$node" df -h /
  kubectl uncordon "$node"
done
