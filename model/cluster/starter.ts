import { stringify } from 'yaml';
import { sectionText } from '../kubelet/section.js';
import { type Settings, SETTINGS_FILE } from '../settings/settings.js';
import { suggestedSettings } from '../sizing/reservations.js';
import type { Backend } from './backend.js';
import { CLUSTER_FILE } from './config.js';

export const APP_FILE = 'main.mjs';

export interface ProjectFile {
  readonly name: string;
  readonly content: string | Uint8Array;
  /** If set, an existing file of this name is left alone, and this tells the user what to do about it. */
  readonly ifPresent?: string;
}

const IGNORED = ['node_modules', 'cdktf.out/', '*.tfstate', '*.tfstate.*', '.k3s-rescale/'];
/** A global ignore file often lists one of these, and a clone cannot be installed without the tarball. */
const NEVER_IGNORED = ['!/vendor/', '!/vendor/*.tgz'];

const OPEN_FIREWALL = `# Without this, SSH and the Kubernetes API are open to every address.
# firewall:
#   sshFrom: [203.0.113.7/32]
#   apiFrom: [203.0.113.7/32]`;

const APP = `import { App, ClusterStack, Failure, readCluster } from 'k3s-rescale/stacks';

try {
  const config = readCluster();
  const app = new App();
  new ClusterStack(app, config.name, config);
  app.synth();
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  console.error(error.message);
  process.exitCode = error.exitCode;
}
`;

/** A CDKTF project around one cluster.yaml. `tarball` is the path of the project's own copy of k3s-rescale. */
export function starterFiles(name: string, clusterText: string, tarball: string): ProjectFile[] {
  const cdktf = { language: 'typescript', app: `node ${APP_FILE}`, projectId: name, sendCrashReports: false };
  const manifest = { name, private: true, dependencies: { 'k3s-rescale': `file:${tarball}` } };
  return [
    { name: CLUSTER_FILE, content: schemaLine('cluster') + clusterText },
    { name: APP_FILE, content: APP },
    { name: 'cdktf.json', content: jsonText(cdktf) },
    { name: 'package.json', content: jsonText(manifest), ifPresent: `run "npm install ./${tarball}"` },
    {
      name: '.gitignore',
      content: `${[...IGNORED, ...NEVER_IGNORED].join('\n')}\n`,
      ifPresent: `it should list ${IGNORED.join(' ')}, and must not ignore ${tarball}`,
    },
  ];
}

/** A rescale.yaml that says how to reach an adopted cluster. There is none if the defaults are enough. */
export function accessFiles({ kubernetes, ssh }: Settings, home: string): ProjectFile[] {
  // A colleague has another home directory.
  const portable = (_: unknown, value: unknown): unknown =>
    typeof value === 'string' && value.startsWith(`${home}/`) ? `~${value.slice(home.length)}` : value;
  const settings = withoutBlanks({ kubernetes, ssh });
  if (settings === undefined) return [];
  const content = schemaLine('rescale') + stringify(settings, portable);
  return [{ name: SETTINGS_FILE, content, ifPresent: 'it must say how to reach this cluster' }];
}

/** Without `allowFrom`, the firewall admits every address. */
export function newCluster(name: string, location: string, allowFrom: readonly string[] = []): string {
  const { serverType, memoryGb } = firstType(location);
  const { kubeReserved } = suggestedSettings('control-plane', memoryGb);
  const kubelet = { ...suggestedSettings('worker', memoryGb), pools: { 'control-plane': { kubeReserved } } };
  return `# Secrets are Terraform variables, and never go here.
version: 1
name: ${name}
location: ${location}

${allowFrom.length > 0 ? firewallText(allowFrom) : OPEN_FIREWALL}

pools:
  control-plane:
    role: control-plane
    serverType: ${serverType}
    count: 1 # with 3, the API stays up while one is resized

  worker:
    role: worker
    serverType: ${serverType}
    count: 2

# What pods may not use, so that a full node evicts a pod before k3s runs out of memory.
# These suit ${memoryGb} GB nodes. For another size, "k3s-rescale recommend" suggests new ones.
${sectionText(kubelet)}`;
}

export function withBackend(clusterText: string, backend: Backend | undefined): string {
  if (!backend) return clusterText;
  const comment = "# Where Terraform keeps the state. The backend's credentials go in the environment.";
  return `${clusterText}\n${comment}\n${stringify({ backend })}`;
}

export function jsonText(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

function firewallText(ranges: readonly string[]): string {
  const list = ranges.map((range) => `'${range}'`).join(', ');
  return `# Who may reach SSH and the Kubernetes API.\nfirewall:\n  sshFrom: [${list}]\n  apiFrom: [${list}]`;
}

/** Lets an editor complete and check the file. */
function schemaLine(name: 'cluster' | 'rescale'): string {
  return `# yaml-language-server: $schema=./node_modules/k3s-rescale/dist/schemas/${name}.json\n`;
}

/** Arm servers are offered only in Europe. Dedicated cores are offered everywhere. */
function firstType(location: string): { serverType: string; memoryGb: number } {
  const isInEurope = ['fsn1', 'nbg1', 'hel1'].includes(location);
  return isInEurope ? { serverType: 'cax11', memoryGb: 4 } : { serverType: 'ccx13', memoryGb: 8 };
}

function withoutBlanks(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  const entries = Object.entries(value).map(([key, inner]) => [key, withoutBlanks(inner)] as const);
  return entries.some(([, inner]) => inner !== undefined) ? Object.fromEntries(entries) : undefined;
}
