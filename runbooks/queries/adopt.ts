import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Hetzner } from '../../clients/hetzner/hetzner.js';
import type { Credentials } from '../../clients/hetzner/token.js';
import { Kubectl } from '../../clients/kubernetes/kubectl.js';
import { writeProject } from '../../clients/project/new-project.js';
import { runProgram } from '../../clients/workstation/program.js';
import { Terraform } from '../../clients/terraform/terraform.js';
import { adoptionFaults } from '../../inspector/adoption.js';
import { adoptedCluster } from '../../model/cluster/adoption.js';
import { type ClusterConfig, parseCluster } from '../../model/cluster/config.js';
import { clusterNodes } from '../../model/cluster/nodes.js';
import { APP_FILE } from '../../model/cluster/starter.js';
import type { Settings } from '../../model/settings/settings.js';
import { Failure } from '../../model/util/errors.js';
import { joinMachines } from '../fleet/machines.js';

/** The cluster autoscaler puts this label on the servers that it creates and deletes. */
const AUTOSCALED = 'hcloud/node-group';

export interface Adoption {
  readonly clusterText: string;
  readonly config: ClusterConfig;
  readonly leftAlone: readonly { readonly name: string; readonly reason: string }[];
}

/** Describes the servers that are nodes of this cluster. It only reads. */
export async function describeRunningCluster(
  credentials: Credentials,
  kubernetes: Settings['kubernetes'],
  name?: string,
): Promise<Adoption> {
  const [hetzner, kubectl] = [new Hetzner({ credentials }), new Kubectl(kubernetes)];
  const [servers, kubeNodes] = await Promise.all([hetzner.servers(), kubectl.nodes()]);
  // There is no state yet, so every server of the project is a candidate.
  const state = servers.map((server) => ({ ...server, address: '', serverType: server.server_type.name }));
  const machines = joinMachines({ state, servers, nodes: kubeNodes });
  const joined = machines.flatMap(({ name, kind, server, node, role }) =>
    kind === 'node' && server && node && role ? { name, server, node, role } : [],
  );
  const otherServers = machines.filter(({ kind }) => kind === 'not-a-node');
  const running = joined.filter(({ server }) => !(AUTOSCALED in server.labels));
  if (running.length === 0) {
    const { context } = await kubectl.identity();
    throw new Failure(
      `No server of this Hetzner project is a node of context "${context}", so nothing was written. Check HCLOUD_TOKEN and --context.`,
    );
  }
  const leftAlone = [
    ...joined
      .filter((node) => !running.includes(node))
      .map(({ server }) => ({ name: server.name, reason: 'it belongs to the autoscaler' })),
    ...otherServers.map((server) => ({ name: server.name, reason: 'it is not a node of this cluster' })),
    ...kubeNodes
      .filter((kubeNode) => !joined.some(({ node }) => node === kubeNode))
      .map(({ metadata }) => ({ name: metadata.name, reason: 'it is not a server of this Hetzner project' })),
  ];
  const clusterText = adoptedCluster(running, name);
  return { clusterText, config: parseCluster(clusterText), leftAlone };
}

/** Plans the import in a throwaway copy of the project, and throws unless it would send nothing to Hetzner. */
export async function proveAdoption(
  { clusterText, config }: Adoption,
  program: string,
  env?: Record<string, string>,
): Promise<void> {
  const scratch = await mkdtemp(join(tmpdir(), 'k3s-rescale-'));
  const terraform = new Terraform({ program, env, directory: join(scratch, 'cdktf.out/stacks', config.name) });
  try {
    await writeProject(scratch, clusterText);
    const synth = await runProgram(process.execPath, [APP_FILE], { cwd: scratch, env: { CDKTF_OUTDIR: undefined } });
    if (synth.code !== 0)
      throw new Failure(`The new project does not synthesise, so nothing was written:\n${synth.stderr}`);
    await terraform.init();
    const faults = adoptionFaults((await terraform.plan()).plan, clusterNodes(config));
    if (faults.length === 0) return;
    throw new Failure(
      `The adoption plan does more than import, so nothing was written:\n  ${faults.join('\n  ')}\n` +
        'If a server was changed just now, run this again. To resize, you can use your own Terraform directory as it is.',
    );
  } finally {
    terraform.removePlanFiles();
    await rm(scratch, { recursive: true, force: true });
  }
}
