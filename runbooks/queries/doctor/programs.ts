import { basename } from 'node:path';
import { requireUsableProvider } from '../../../clients/project/project.js';
import { isTerragrunt } from '../../../clients/terraform/terragrunt.js';
import { lockedProviderVersion, programFor } from '../../../clients/terraform/working-directory.js';
import type { Workstation } from '../../../clients/workstation/port.js';
import { Failure } from '../../../model/util/errors.js';
import type { Session } from '../../engine/session.js';
import { attempt } from '../../fleet/reader.js';
import { failed, type Observation, ok, skipped, warning } from './check.js';

export function nodeVersion(): Observation {
  const version = process.versions.node;
  const [major = 0, minor = 0] = version.split('.').map(Number);
  return major > 20 || (major === 20 && minor >= 19)
    ? ok(version)
    : failed(`${version} is too old. Install 20.19 or later.`);
}

/** `wrapped` is the program that Terragrunt runs, if that is known. */
export async function terraformVersion(session: Session, directory: string, wrapped?: string): Promise<Observation> {
  const { settings, workstation } = session;
  const program = settings.terraform.binary ?? programFor(directory);
  if (!isTerragrunt(program)) return releaseOf(workstation, program);
  const own = `${basename(program)} ${await versionOf(workstation, program, ['--version'], /^terragrunt version v?(\S+)/m)}`;
  if (wrapped === undefined) return ok(own);
  const { result, detail } = await releaseOf(workstation, wrapped);
  return { result, detail: `${own}, with ${detail}` };
}

async function releaseOf(workstation: Workstation, program: string): Promise<Observation> {
  const version = await versionOf(workstation, program, ['version'], /^(?:Terraform|OpenTofu) v(\d+\.\d+\.\d+)/m);
  const found = `${basename(program)} ${version}`;
  return version.startsWith('0.') ? failed(`${found} is too old. Install 1.0 or later.`) : ok(found);
}

export function providerVersion(directory: string): Observation {
  requireUsableProvider(directory);
  const version = lockedProviderVersion(directory);
  return version ? ok(`hcloud ${version}`) : skipped(`No lock file in ${directory} names the hcloud provider.`);
}

/** Kubernetes supports a kubectl within one minor version of the server. */
export async function kubectlVersion(
  { kubernetes, workstation }: Session,
  clusterAnswers: boolean,
): Promise<Observation> {
  const client = await versionOf(
    workstation,
    'kubectl',
    ['version', '--client', '-o=json'],
    /"gitVersion": *"v(\d+\.\d+\.\d+)/,
  );
  const server = clusterAnswers ? (await attempt(() => kubernetes.version())).value : undefined;
  if (server === undefined) return ok(client);
  const minorOf = (version: string): number => Number(version.split('.')[1]);
  return Math.abs(minorOf(client) - minorOf(server)) > 1
    ? warning(
        `${client} is not supported with a ${server} cluster, and it does the drain. Install 1.${minorOf(server)}.`,
      )
    : ok(`${client}, for a ${server} cluster`);
}

async function versionOf(
  workstation: Workstation,
  program: string,
  args: readonly string[],
  pattern: RegExp,
): Promise<string> {
  const version = pattern.exec(await workstation.versionOutput(program, args))?.[1];
  if (version !== undefined) return version;
  throw new Failure(`"${[program, ...args].join(' ')}" printed no version. Check what is installed under that name.`);
}
