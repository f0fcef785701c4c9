#!/bin/sh
# Makes CONFIG the k3s configuration of NODE over SSH, and restarts UNIT if that changed it.
# If k3s does not start with it, the old file is put back.
set -u

# While the lab starts, cloud-init writes the same file.
[ -z "${LAB_FIRST_APPLY:-}" ] || exit 0

# shellcheck disable=SC2016
update='
file=/etc/rancher/k3s/config.yaml
new=$(cat)
old=$(cat "$file")
[ "$new" != "$old" ] || exit 0
printf "%s\n" "$new" >"$file"
systemctl restart "$unit" && exit 0
printf "%s\n" "$old" >"$file"
systemctl restart "$unit"
exit 1
'

# Status 255 is a failed connection: the server may still be booting.
tries=0
while :; do
  printf %s "$CONFIG" | k3s-rescale lab ssh . "$NODE" "unit=$UNIT; $update"
  status=$?
  tries=$((tries + 1))
  if [ "$status" -ne 255 ] || [ "$tries" -ge 30 ]; then exit "$status"; fi
  sleep 1
done
