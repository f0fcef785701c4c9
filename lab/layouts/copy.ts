import { appendFile, cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DISK_LABEL } from '../cloud/catalog.js';
import type { ClusterCopy, CopiedServer } from '../copy/file.js';
import { memoryKiB } from '../guest/image.js';
import { parseQuantity } from '../kubernetes/api/quantity.js';
import { PACKAGE_ROOT } from '../paths.js';
import type { Layout } from './layout.js';

/** The lab finds its control planes by itself, so this only has to say that the server joins a cluster. */
const JOIN = { server: 'https://127.0.0.1:6443' };

/** Plain Terraform with the servers and pools of a copied cluster, and with the copy's resizes pending. */
export function copyLayout(copy: ClusterCopy): Layout {
  const writeTypes = (directory: string, typeOf: (server: CopiedServer) => string): Promise<void> => {
    const lines = copy.servers.map((server) => `  "${server.name}" = "${typeOf(server)}"\n`);
    return writeFile(join(directory, 'terraform.tfvars'), `server_types = {\n${lines.join('')}}\n`);
  };
  return {
    copy,
    timeouts: timeoutsFor(copy),
    nodeOf({ identity }) {
      const server = copy.servers.find(({ name }) => name === identity.name);
      return server && `${server.pool}/${server.key}`;
    },
    async writeProject({ directory }) {
      const blocks: Record<number, Record<string, Record<string, object>>> = {};
      for (const server of copy.servers) {
        ((blocks[server.block] ??= {})[server.pool] ??= {})[server.key] = variablesOf(copy, server);
      }
      const calls = Object.keys(blocks).map((block) => moduleCall(Number(block), copy.blockOrder));
      await cp(join(PACKAGE_ROOT, 'lab/layouts/copy'), directory, { recursive: true });
      await appendFile(join(directory, 'main.tf'), calls.join(''));
      await writeFile(join(directory, 'copy.auto.tfvars.json'), `${JSON.stringify({ blocks }, null, 2)}\n`);
      await writeTypes(directory, ({ type }) => type);
      return directory;
    },
    afterFirstApply: ({ directory }) => writeTypes(directory, ({ type, resize }) => resize?.to ?? type),
  };
}

/** The blocks decide the order of a run, and which workers may share a wave, so the copy keeps them apart. */
function moduleCall(block: number, order: readonly number[]): string {
  const earlier = order.slice(0, Math.max(0, order.indexOf(block))).map((other) => `module.block_${other}`);
  return `
module "block_${block}" {
  source       = "./pool"
  for_each     = var.blocks["${block}"]
  servers      = each.value
  server_types = var.server_types
  ssh_key_id   = hcloud_ssh_key.admin.id
  k3s_token    = var.k3s_token
  depends_on   = [${earlier.join(', ')}]
}
`;
}

function variablesOf(copy: ClusterCopy, server: CopiedServer): object {
  const founds = server === copy.servers.find(({ role }) => role === 'control-plane');
  const config = {
    ...(founds ? { 'cluster-init': copy.datastore === 'etcd' } : JOIN),
    'node-name': server.nodeName,
    'kubelet-arg': kubeletArguments(copy, server),
  };
  return {
    name: server.name,
    location: server.location,
    keep_disk: server.resize?.keepDisk ?? false,
    labels: { [DISK_LABEL]: String(server.diskGb) },
    k3s_role: server.role === 'worker' ? 'agent' : 'server',
    k3s_config: JSON.stringify(config),
  };
}

/** One reservation stands for all of the original's, so that the node has as much room for pods, before and after. */
function kubeletArguments({ nodes, serverTypes }: ClusterCopy, { nodeName, type }: CopiedServer): string[] {
  const node = nodes.find(({ name }) => name === nodeName);
  const hardware = serverTypes.find(({ name }) => name === type);
  if (!node || !hardware) return [];
  const beyondAllocatable = (total: number, resource: string, scale = 1): number =>
    Math.max(0, Math.round((total - parseQuantity(node.allocatable[resource] ?? String(total))) * scale));
  // k3s's default eviction threshold takes 5% of the disk in the lab too.
  const storage = parseQuantity(node.capacity['ephemeral-storage'] ?? '0') * 0.95;
  const reserved = [
    `cpu=${beyondAllocatable(hardware.cores, 'cpu', 1000)}m`,
    `memory=${beyondAllocatable(memoryKiB(hardware.memoryGb) * 1024, 'memory')}`,
    `ephemeral-storage=${beyondAllocatable(storage, 'ephemeral-storage')}`,
  ];
  return [
    `system-reserved=${reserved.join(',')}`,
    `max-pods=${parseQuantity(node.allocatable.pods ?? '110')}`,
    ...(node.hasCloudController ? ['cloud-provider=external'] : []),
  ];
}

/**
 * A blocked drain should end soon, but a slow one must not count as blocked. kubectl retries a refused eviction every
 * five seconds, so a budget that lets one pod go at a time needs that long per pod.
 */
function timeoutsFor({ objects }: ClusterCopy): Record<string, string> {
  const pods = objects.filter(({ kind }) => kind === 'Pod').length;
  const largestWorkload = Math.max(0, ...objects.map(({ spec }) => Number(spec?.replicas ?? 0)));
  const drainSeconds = 30 + 6 * Math.min(largestWorkload, 30) + Math.ceil(pods / 10);
  return {
    ...{ poll: `${100 + Math.ceil(pods / 2)}ms`, drain: `${drainSeconds}s`, health: `${drainSeconds + 30}s` },
    ...{ answer: '2m', detach: '2m', shutdown: '2m', boot: '5m' },
  };
}
