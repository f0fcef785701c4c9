import { resolve } from 'node:path';
import type { WrittenProject } from '../../../clients/project/new-project.js';
import { shellQuote } from '../../../clients/workstation/program.js';
import { clusterNodes, nodeId } from '../../../model/cluster/nodes.js';
import { APP_FILE } from '../../../model/cluster/starter.js';
import { counted } from '../../../model/util/text.js';
import type { NewProject } from '../../../runbooks/library/create-project.js';
import type { Adoption } from '../../../runbooks/queries/adopt.js';
import { table } from './table.js';

export function describeFiles(directory: string, { written, kept }: WrittenProject): string {
  const notes = kept.map(({ name, check }) => `${name} was there and is unchanged: ${check}.`);
  return [`Wrote ${written.join(', ')} in ${resolve(directory)}.`, ...notes].join('\n');
}

export function describeAdoption({ config, leftAlone }: Adoption): string {
  const nodes = clusterNodes(config);
  const rows = nodes.map((node) => [
    node.name,
    String(node.adoptedId),
    node.serverType,
    node.privateIp ?? '-',
    node.role,
    nodeId(node),
  ]);
  return [
    table([['SERVER', 'ID', 'TYPE', 'PRIVATE IP', 'ROLE', 'ADOPTED AS'], ...rows]),
    '',
    ...leftAlone.map(({ name, reason }) => `${name} is left alone: ${reason}.`),
    `The plan imports ${counted(nodes.length, 'server')} and sends no change to Hetzner: it replaces nothing and cuts no power.`,
  ].join('\n');
}

export function stepsToDeploy(name: string, program: string): string {
  return `Edit cluster.yaml. Then run these in that directory (terraform and tofu both work):

  export HCLOUD_TOKEN=...    # a read and write token of the Hetzner project
  export TF_VAR_hcloud_token="$HCLOUD_TOKEN"
  export TF_VAR_k3s_token="$(openssl rand -hex 32)"    # keep it: every plan and every new node needs it
  export TF_VAR_ssh_public_key="$(cat ~/.ssh/id_ed25519.pub)"
${deployCommands(name, program)}`;
}

export function stepsToAdopt(name: string, program: string): string {
  return `To finish, in that directory:

1. Import the servers. Anything that the plan shows "to change" is a setting that exists only in the state.

${deployCommands(name, program)}

2. Retire the old state, which still claims the same servers: an apply there would undo your resizes.
   Never destroy it. Keep a copy ("state pull"), stop whatever applies it, and archive it.
   To keep managing its network and firewalls there, "state rm" the servers and what attaches to them,
   and delete their blocks.`;
}

export function stepsToShare({ written, workflows }: NewProject): string {
  const install = written.includes('package-lock.json') ? '' : ' once npm has updated package-lock.json';
  const share = `To share the project, commit all of it${install}, including vendor/. A colleague runs "npm ci" in a clone.`;
  if (!workflows) return share;
  return `${share}

Before the workflows can run, add these on GitHub:

  repository:             secret HCLOUD_READ_ONLY_TOKEN, variable SSH_PUBLIC_KEY
  environment production: secrets HCLOUD_TOKEN, K3S_TOKEN, KUBECONFIG, SSH_PRIVATE_KEY; variable SSH_KNOWN_HOSTS
  environment drift:      secrets KUBECONFIG, SSH_PRIVATE_KEY; variable SSH_KNOWN_HOSTS

Add your backend's credentials where each workflow says so. The rest is in node_modules/k3s-rescale/docs/pull-requests.md.`;
}

function deployCommands(name: string, program: string): string {
  const inStack = `${shellQuote(program)} -chdir=cdktf.out/stacks/${name}`;
  return [`node ${APP_FILE}`, `${inStack} init`, `${inStack} apply`].map((line) => `  ${line}`).join('\n');
}
