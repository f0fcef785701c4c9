import { Fn } from 'cdktf';
import type { ClusterNode } from '../model/cluster/nodes.js';
import { DROP_IN_NAME, dropInText } from '../model/kubelet/arguments.js';
import { wantedBy } from '../model/kubelet/section.js';
import { hetznerAddons } from './addons.js';
import type { Installation } from './installation.js';
import { toYaml } from './to-yaml.js';

const ANNOUNCE_VOLUMES = 'udevadm trigger -c add -s block -p ID_VENDOR=HC -p ID_MODEL=Volume';
const FIND_INTERFACES = '/usr/local/sbin/k3s-find-interfaces';

interface GuestFile {
  readonly path: string;
  readonly permissions: string;
  readonly content: string;
}

/** The user data that installs k3s. Terraform reads it as a template, so a shell's `${x}` would need `$${x}`. */
export function cloudInit(node: ClusterNode, installation: Installation): string {
  const { config, bootstrap } = installation;
  const [mode, unit] = node.role === 'control-plane' ? ['server', 'k3s'] : ['agent', 'k3s-agent'];
  const files: GuestFile[] = [
    { path: '/etc/rancher/k3s/config.yaml', permissions: '0600', content: toYaml(k3sConfig(node, installation)) },
    { path: FIND_INTERFACES, permissions: '0755', content: findInterfaces(node) },
    {
      path: `/etc/systemd/system/${unit}.service.d/find-interfaces.conf`,
      permissions: '0644',
      content: `[Service]\nExecStartPre=${FIND_INTERFACES}\n`,
    },
  ];
  const kubelet = config.kubelet && dropInText(wantedBy(config.kubelet, node.pool));
  if (kubelet) {
    files.push({ path: `/etc/rancher/k3s/config.yaml.d/${DROP_IN_NAME}`, permissions: '0600', content: kubelet });
  }
  if (node.name === bootstrap.name) {
    const path = '/var/lib/rancher/k3s/server/manifests/hetzner.yaml';
    files.push({ path, permissions: '0600', content: hetznerAddons(installation) });
  }
  const install = `curl -sfL --retry 10 --retry-all-errors https://get.k3s.io | INSTALL_K3S_VERSION=${config.k3sVersion} sh -s - ${mode}`;
  // A runcmd of our own replaces Hetzner's, which is what mounts a volume attached during the first boot.
  const mount = Object.keys(node.volumes).length > 0 ? [ANNOUNCE_VOLUMES] : [];
  return `#cloud-config\n${toYaml({ ssh_pwauth: false, write_files: files, runcmd: [install, ...mount] })}`;
}

function k3sConfig(node: ClusterNode, { bootstrap, k3sToken }: Installation): object {
  // Any pod can read its node's user data, and the server token would make it the cluster's administrator.
  // A cluster that we adopted knows no agent token of ours.
  const agentToken = bootstrap.adoptedId === undefined ? Fn.sha256(Fn.join(':', ['agent', k3sToken])) : undefined;
  const common = {
    ...(node.name === bootstrap.name
      ? { 'cluster-init': true }
      : { server: `https://${bootstrap.privateIp ?? ''}:6443` }),
    token: Fn.jsonencode((node.role === 'worker' ? agentToken : undefined) ?? k3sToken),
    'node-name': node.name.toLowerCase(),
    'node-ip': node.privateIp,
    'kubelet-arg': ['cloud-provider=external'],
  };
  if (node.role === 'worker') return common;
  return {
    ...common,
    ...(agentToken === undefined ? {} : { 'agent-token': Fn.jsonencode(agentToken) }),
    'advertise-address': node.privateIp,
    // Hetzner's cloud controller and CSI driver take these jobs. Traefik would order a load balancer unasked.
    'disable-cloud-controller': true,
    disable: ['local-storage', 'servicelb', 'traefik'],
  };
}

/** Runs before each start of k3s, because another server type may give an interface another name. */
function findInterfaces({ privateIp = '', role }: ClusterNode): string {
  const dropIn = '/etc/rancher/k3s/config.yaml.d/10-interfaces.yaml';
  // So that the API's certificate is good for the public address, which is not known before the server exists.
  const addresses = `ip -o -4 address show scope global | awk '$2 ~ /^e/ { sub("/.*", "", $4); print "  - " $4 }'`;
  return [
    '#!/bin/sh',
    'set -eu',
    '# The private network is attached only after the first boot has begun.',
    `until private=$(ip -o -4 address show to ${privateIp}/32 | awk '{ print $2; exit }') && [ -n "$private" ]; do`,
    `  echo "waiting for an interface with ${privateIp}"`,
    '  sleep 2',
    'done',
    'mkdir -p /etc/rancher/k3s/config.yaml.d',
    `echo "flannel-iface: $private" > ${dropIn}`,
    ...(role === 'control-plane' ? [`{ echo "tls-san+:"; ${addresses}; } >> ${dropIn}`] : []),
    '',
  ].join('\n');
}
