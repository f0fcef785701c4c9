import { stringify } from 'yaml';
import { type Settings, SETTINGS_FILE } from '../settings/settings.js';
import { CLUSTER_FILE } from './config.js';

export const APP_FILE = 'main.mjs';

export interface ProjectFile {
  readonly name: string;
  readonly content: string;
  /** For a file that any directory may have already: what to check in it, since it is then left alone. */
  readonly ifPresent?: string;
}

const IGNORED = ['node_modules', 'cdktf.out/', '*.tfstate', '*.tfstate.*', '.k3s-rescale/'];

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

/** A CDKTF project around one cluster.yaml. `dependency` tells npm where k3s-rescale comes from. */
export function starterFiles(name: string, clusterText: string, dependency: string): ProjectFile[] {
  const cdktf = { language: 'typescript', app: `node ${APP_FILE}`, projectId: name, sendCrashReports: false };
  const manifest = { name, private: true, dependencies: { 'k3s-rescale': dependency } };
  return [
    { name: CLUSTER_FILE, content: schemaLine('cluster') + clusterText },
    { name: APP_FILE, content: APP },
    { name: 'cdktf.json', content: json(cdktf) },
    { name: 'package.json', content: json(manifest), ifPresent: 'it must depend on k3s-rescale' },
    { name: '.gitignore', content: `${IGNORED.join('\n')}\n`, ifPresent: `it should list ${IGNORED.join(' ')}` },
  ];
}

/** The way to an adopted cluster, for its new project. Nothing, where the defaults do. */
export function accessFiles({ kubernetes, ssh }: Settings): ProjectFile[] {
  const content = stringify(withoutBlanks({ kubernetes, ssh }));
  const ifPresent = 'it must say how to reach this cluster';
  return content ? [{ name: SETTINGS_FILE, content: schemaLine('rescale') + content, ifPresent }] : [];
}

export function newCluster(name: string, location: string): string {
  return `# Secrets are Terraform variables, and never go here.
version: 1
name: ${name}
location: ${location}

# Without this, SSH and the Kubernetes API are open to every address.
# firewall:
#   sshFrom: [203.0.113.7/32]
#   apiFrom: [203.0.113.7/32]

pools:
  control-plane:
    role: control-plane
    serverType: ${firstType(location)}
    count: 1 # with 3, the API stays up while one is resized

  worker:
    role: worker
    serverType: ${firstType(location)}
    count: 2
`;
}

/** Lets an editor complete and check the file. */
function schemaLine(name: 'cluster' | 'rescale'): string {
  return `# yaml-language-server: $schema=./node_modules/k3s-rescale/dist/schemas/${name}.json\n`;
}

/** Arm servers are offered only in Europe. Dedicated cores are offered everywhere. */
function firstType(location: string): string {
  return ['fsn1', 'nbg1', 'hel1'].includes(location) ? 'cax11' : 'ccx13';
}

function withoutBlanks(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  const entries = Object.entries(value).map(([key, inner]) => [key, withoutBlanks(inner)] as const);
  return entries.some(([, inner]) => inner !== undefined) ? Object.fromEntries(entries) : undefined;
}

function json(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
