import { Fn } from 'cdktf';
import type { ClusterConfig } from '../model/cluster/config.js';
import { type ClusterNode, clusterNodes } from '../model/cluster/nodes.js';
import { DROP_IN_NAME, dropInText } from '../model/kubelet/arguments.js';
import { wantedBy } from '../model/kubelet/section.js';
import { hetznerAddons } from './addons.js';
import { findInterfaces, mountVolumes } from './before-start.js';
import type { Installation } from './installation.js';
import { toYaml } from './to-yaml.js';

const ANNOUNCE_VOLUMES = 'udevadm trigger -c add -s block -p ID_VENDOR=HC -p ID_MODEL=Volume';

interface GuestFile {
  readonly path: string;
  readonly permissions: string;
  readonly content: string;
}

/** The user data that installs k3s. Terraform reads it as a template, so a shell's `${x}` would need `$${x}`. */
export function cloudInit(node: ClusterNode, installation: Installation): string {
  const { config, bootstrap } = installation;
  const [mode, unit] = node.role === 'control-plane' ? ['server', 'k3s'] : ['agent', 'k3s-agent'];
  const hasVolumes = Object.keys(node.volumes).length > 0;
  const files: GuestFile[] = [
    { path: '/etc/rancher/k3s/config.yaml', permissions: '0600', content: toYaml(k3sConfig(node, installation)) },
    ...beforeStart(unit, 'find-interfaces', findInterfaces(node)),
    ...(hasVolumes ? beforeStart(unit, 'mount-volumes', mountVolumes(node, unit)) : []),
  ];
  const kubelet = config.kubelet && dropInText(wantedBy(config.kubelet, node.pool));
  if (kubelet) {
    files.push({ path: `/etc/rancher/k3s/config.yaml.d/${DROP_IN_NAME}`, permissions: '0600', content: kubelet });
  }
  if (node.name === bootstrap.name && !config.foundedElsewhere) {
    const path = '/var/lib/rancher/k3s/server/manifests/hetzner.yaml';
    files.push({ path, permissions: '0600', content: hetznerAddons(installation) });
  }
  const runcmd = [
    // Our runcmd replaces Hetzner's, which has this line. It comes first, because the automount gives up after minutes.
    ANNOUNCE_VOLUMES,
    `curl -sfL --retry 10 --retry-all-errors https://get.k3s.io | INSTALL_K3S_SKIP_START=true INSTALL_K3S_VERSION=${config.k3sVersion} sh -s - ${mode}`,
    // The start can take minutes, and cloud-init handles no hot-plugged interface until its runcmd has ended.
    `systemctl start --no-block ${unit}`,
  ];
  return `#cloud-config\n${toYaml({ ssh_pwauth: false, write_files: files, runcmd })}`;
}

function beforeStart(unit: string, name: string, content: string): GuestFile[] {
  const path = `/usr/local/sbin/k3s-${name}`;
  const dropIn = `/etc/systemd/system/${unit}.service.d/${name}.conf`;
  return [
    { path, permissions: '0755', content },
    { path: dropIn, permissions: '0644', content: `[Service]\nExecStartPre=${path}\n` },
  ];
}

function k3sConfig(node: ClusterNode, { config, bootstrap, k3sToken }: Installation): object {
  const isOurs = bootstrap.adoptedId === undefined && !config.foundedElsewhere;
  // Any pod can read its node's user data, and the server token would make it the cluster's administrator.
  // An adopted cluster does not know our agent token, so its workers get the server token.
  const agentToken = isOurs ? Fn.sha256(Fn.join(':', ['agent', k3sToken])) : undefined;
  const common = {
    ...(isOurs && node.name === bootstrap.name
      ? { 'cluster-init': true }
      : { server: `https://${joinedBy(node, bootstrap, config).privateIp ?? ''}:6443` }),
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
    // Hetzner's cloud controller and CSI driver replace these. Traefik would create a paid load balancer.
    'disable-cloud-controller': true,
    disable: ['local-storage', 'servicelb', 'traefik'],
  };
}

/** In a cluster that was founded elsewhere, a bootstrap node that is built again must join one of the others. */
function joinedBy(node: ClusterNode, bootstrap: ClusterNode, config: ClusterConfig): ClusterNode {
  if (node.name !== bootstrap.name) return bootstrap;
  const isPeer = ({ role, name, privateIp }: ClusterNode): boolean =>
    role === 'control-plane' && name !== node.name && privateIp !== undefined;
  return clusterNodes(config).find(isPeer) ?? bootstrap;
}
