// The work of `init`, for the command and the library.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { findCredentials, providerEnvironment, tokenNotice } from '../../clients/hetzner/token.js';
import { requireRoom, writeProject, type WrittenProject } from '../../clients/project/new-project.js';
import { packageFiles, workflowFiles } from '../../clients/project/team-files.js';
import { isTerragrunt } from '../../clients/terraform/terragrunt.js';
import { chooseProgram } from '../../clients/terraform/working-directory.js';
import { findProgram } from '../../clients/workstation/program.js';
import { type Backend, type BackendSettings, checkedBackend } from '../../model/cluster/backend.js';
import { CLUSTER_FILE, type ClusterConfig, parseCluster } from '../../model/cluster/config.js';
import * as field from '../../model/cluster/fields.js';
import { type ClusterNode, clusterNodes } from '../../model/cluster/nodes.js';
import { accessFiles, newCluster, type ProjectFile, withBackend } from '../../model/cluster/starter.js';
import type { Settings } from '../../model/settings/settings.js';
import { UsageError } from '../../model/util/errors.js';
import { type Adoption, describeRunningCluster, proveAdoption } from '../queries/adopt.js';

export interface ProjectRequest {
  readonly directory: string;
  /** Default: prod, or what the adopted servers' names start with. */
  readonly name?: string;
  /** Where Terraform keeps the state. Default: a local file. */
  readonly backend?: { readonly type: string; readonly settings: BackendSettings };
  /** Adds the GitHub workflows. */
  readonly github?: boolean;
  /** terraform or tofu. Default: `TERRAFORM_BINARY_NAME`, or the one that is installed. */
  readonly terraform?: string;
}

export interface ClusterRequest extends ProjectRequest {
  readonly location: field.Location;
  /** The addresses and CIDR ranges that may reach SSH and the API. Default: every address. */
  readonly allowFrom?: readonly string[];
}

export interface NewProject extends WrittenProject {
  readonly directory: string;
  readonly name: string;
  readonly terraform: string;
  readonly workflows: boolean;
  /** What the user should know before the first apply. */
  readonly warnings: readonly string[];
}

export interface AdoptedProject extends NewProject, Pick<Adoption, 'leftAlone'> {
  readonly servers: readonly ClusterNode[];
}

interface Adopter {
  /** How to reach the running cluster. */
  readonly settings: Settings;
  readonly onNotice: (message: string) => void;
  /** Returns only if the operator agrees. */
  readonly confirm: (question: string, adoption: Adoption) => Promise<void>;
}

/** Writes a project for a new cluster. */
export async function createProject(request: ClusterRequest): Promise<NewProject> {
  const { name = 'prod', location, allowFrom = [] } = request;
  const backend = check(request);
  const clusterText = withBackend(newCluster(name, location, allowFrom.map(asRange)), backend);
  return write({ ...request, terraform: request.terraform ?? usualProgram() }, clusterText, []);
}

/** Writes a project that imports the running cluster's servers, once a plan shows that this changes none of them. */
export async function adoptInto(
  request: ProjectRequest,
  { settings, onNotice, confirm }: Adopter,
): Promise<AdoptedProject> {
  const backend = check(request);
  const { binary } = settings.terraform;
  // The new project does not use Terragrunt.
  const terraform = binary === undefined || isTerragrunt(binary) ? chooseProgram('.') : binary;
  const credentials = findCredentials();
  const notice = tokenNotice(credentials);
  if (notice) onNotice(notice);
  const adoption = await describeRunningCluster(credentials, settings.kubernetes, request.name);
  onNotice(`Planning the adoption with ${terraform}. This only reads.`);
  // The backend is added afterwards, so that this plan touches no remote state.
  await proveAdoption(adoption, terraform, providerEnvironment(credentials));
  await confirm(`Write this project in ${request.directory}?`, adoption);

  const clusterText = withBackend(adoption.clusterText, backend);
  const project = await write({ ...request, terraform }, clusterText, accessFiles(settings, homedir()));
  return { ...project, servers: clusterNodes(adoption.config), leftAlone: adoption.leftAlone };
}

function check({ directory, name, backend }: ProjectRequest): Backend | undefined {
  const [mistake] = field.name.optional().safeParse(name).error?.issues ?? [];
  if (mistake) throw new UsageError(`--name ${mistake.message}`);
  requireRoom(directory);
  return backend && checkedBackend(backend.type, backend.settings);
}

async function write(
  { directory, terraform, github = false }: ProjectRequest & { readonly terraform: string },
  clusterText: string,
  access: readonly ProjectFile[],
): Promise<NewProject> {
  const config = parseCluster(clusterText);
  const { name } = config;
  const createsServers = clusterNodes(config).some(({ adoptedId }) => adoptedId === undefined);
  const [tarball, lock] = await packageFiles(name);
  const program = basename(terraform).startsWith('terraform') ? 'terraform' : 'tofu';
  const files = await writeProject(directory, clusterText, [
    ...access,
    tarball,
    // Our lock file would not match somebody else's package.json.
    ...(existsSync(join(directory, 'package.json')) ? [] : [lock]),
    ...(github ? workflowFiles({ stack: name, terraform: program, needsSshKey: createsServers }) : []),
  ]);
  const warnings = [
    ...stateWarnings(config, github),
    ...(github ? repositoryWarnings(resolve(directory)) : []),
    ...accessWarnings(access, github),
    ...(createsServers ? firewallWarnings(config, github) : []),
  ];
  return { directory, name, ...files, terraform, workflows: github, warnings };
}

function firewallWarnings({ firewall }: ClusterConfig, github: boolean): string[] {
  if (firewall.sshFrom.some((range) => range.endsWith('/0'))) {
    return [
      `This project opens SSH (port 22) and the Kubernetes API (port 6443) to the whole internet. Before the first apply, list your own addresses under "firewall" in ${CLUSTER_FILE}.`,
    ];
  }
  return github
    ? ["The firewall keeps GitHub's hosted runners out. The workflows need a runner of your own at an allowed address."]
    : [];
}

function stateWarnings({ backend }: ClusterConfig, github: boolean): string[] {
  if (backend) {
    return ['The backend must point to a new, empty state. An apply would destroy whatever another project has there.'];
  }
  const who = github ? 'the workflows and your colleagues' : 'your colleagues';
  return [
    `The state is a local file that git ignores, so ${who} will not see it. To share it, set "backend" in ${CLUSTER_FILE} before the first apply.`,
  ];
}

function repositoryWarnings(directory: string): string[] {
  for (let folder = directory; folder !== dirname(folder); folder = dirname(folder)) {
    if (!existsSync(join(folder, '.git'))) continue;
    if (folder === directory) break;
    return [
      `GitHub reads workflows only at the root of a repository, which here is ${folder}. Make the project a repository of its own, or move the workflows and adapt their paths.`,
    ];
  }
  return [];
}

function accessWarnings([file]: readonly ProjectFile[], github: boolean): string[] {
  const text = String(file?.content ?? '');
  return [
    /: \//.test(text) &&
      'rescale.yaml names files by their absolute paths on this machine. Make those paths relative before you share it.',
    github &&
      /(kubeconfig|File): /.test(text) &&
      'The workflows write ~/.kube/config, ~/.ssh/id_ed25519 and ~/.ssh/known_hosts. Check that rescale.yaml names no other file.',
  ].filter((warning) => typeof warning === 'string');
}

/** One address stands for the range that has only it. */
function asRange(text: string): string {
  const range = text.includes('/') ? text : `${text}/${text.includes(':') ? 128 : 32}`;
  if (field.addressRanges.safeParse([range]).success) return range;
  throw new UsageError(`--allow-from must be an address or a range, such as 203.0.113.0/24, and "${text}" is neither.`);
}

/** Neither program has to be installed yet. */
function usualProgram(): string {
  const { TERRAFORM_BINARY_NAME: named = '' } = process.env;
  return named === '' ? (['terraform', 'tofu'].find((name) => findProgram(name) !== undefined) ?? 'terraform') : named;
}
