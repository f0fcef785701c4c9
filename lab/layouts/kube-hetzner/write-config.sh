#!/bin/sh
# Makes CONFIG, whose checksum is SHA256, the k3s configuration of NODE over SSH, and restarts UNIT if that changed it.
# If k3s does not start with it, the old file is put back.
set -u

# While the lab starts, cloud-init writes the same file.
[ -z "${LAB_FIRST_APPLY:-}" ] || exit 0

file=/etc/rancher/k3s/config.yaml
update="sha256sum $file | grep -q $SHA256 && exit 0
cp $file /tmp/config.yaml.old && cat >$file || exit 1
systemctl restart $UNIT && exit 0
cat /tmp/config.yaml.old >$file
systemctl restart $UNIT
exit 1"

# Status 255 is a failed connection: the server may still be booting.
tries=0
while :; do
  printf %s "$CONFIG" | k3s-rescale lab ssh . "$NODE" "$update"
  status=$?
  tries=$((tries + 1))
  if [ "$status" -ne 255 ] || [ "$tries" -ge 30 ]; then exit "$status"; fi
  sleep 1
done
