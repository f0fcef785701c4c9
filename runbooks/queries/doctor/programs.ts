import { basename } from 'node:path';
import { z } from 'zod';
import type { Kubectl } from '../../../clients/kubernetes/kubectl.js';
import { runProgram } from '../../../clients/workstation/program.js';
import { chooseProgram, lockedProviderVersion } from '../../../clients/terraform/working-directory.js';
import { MINUTE } from '../../../model/util/duration.js';
import { Failure } from '../../../model/util/errors.js';
import { requireUsableProvider } from '../../../clients/project/project.js';
import type { Session } from '../../engine/session.js';
import { attempt } from '../status/sources.js';
import { failed, type Finding, ok, skipped, warning } from './check.js';

export function nodeVersion(version = process.versions.node): Finding {
  const [major = 0, minor = 0] = version.split('.').map(Number);
  return major > 20 || (major === 20 && minor >= 19)
    ? ok(version)
    : failed(`${version} is too old. Install 20.19 or later.`);
}

export async function terraformVersion({ settings }: Session, directory: string): Promise<Finding> {
  const program = settings.terraform.binary ?? chooseProgram(directory);
  const version = await versionOf(program, ['version'], /^(?:Terraform|OpenTofu) v(\d+\.\d+\.\d+)/m);
  const found = `${basename(program)} ${version}`;
  return version.startsWith('0.') ? failed(`${found} is too old. Install 1.0 or later.`) : ok(found);
}

export function providerVersion(directory: string): Finding {
  requireUsableProvider(directory);
  const version = lockedProviderVersion(directory);
  return version ? ok(`hcloud ${version}`) : skipped(`No lock file in ${directory} names the hcloud provider.`);
}

/** Kubernetes supports a kubectl within one minor version of the server. */
export async function kubectlVersion(kubectl: Kubectl, clusterAnswers: boolean): Promise<Finding> {
  const client = await versionOf('kubectl', ['version', '--client', '-o=json'], /"gitVersion": *"v(\d+\.\d+\.\d+)/);
  const schema = z.object({ gitVersion: z.string() });
  const server = clusterAnswers ? (await attempt(() => kubectl.read('/version', schema))).value?.gitVersion : undefined;
  if (server === undefined) return ok(client);
  const minorOf = (version: string): number => Number(version.split('.')[1]);
  return Math.abs(minorOf(client) - minorOf(server)) > 1
    ? warning(
        `${client} is not supported with a ${server} cluster, and it does the drain. Install 1.${minorOf(server)}.`,
      )
    : ok(`${client}, for a ${server} cluster`);
}

async function versionOf(program: string, args: readonly string[], pattern: RegExp): Promise<string> {
  const { stdout } = await runProgram(program, args, { env: { CHECKPOINT_DISABLE: '1' }, timeoutMs: MINUTE });
  const version = pattern.exec(stdout)?.[1];
  if (version !== undefined) return version;
  throw new Failure(`"${[program, ...args].join(' ')}" printed no version. Check what is installed under that name.`);
}
