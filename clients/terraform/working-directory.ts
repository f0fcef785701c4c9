import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { UsageError } from '../../model/util/errors.js';
import { hostIn } from '../../model/util/url.js';
import { findProgram } from '../workstation/program.js';
import { UNIT_FILE } from './terragrunt.js';

/** The names of the files that make up a module. */
export const CONFIGURATION = /^[^.#].*\.(tf|tofu)(\.json)?$/;

export interface Backend {
  readonly type: string;
  /** The hosts that its settings name. */
  readonly hosts: readonly string[];
}

const backendSchema = z.object({
  backend: z.object({ type: z.string(), config: z.record(z.string(), z.unknown()).nullish() }),
});

/** Terragrunt for one of its units, unless Terraform has been initialised in the directory itself. */
export function programFor(directory: string): string {
  const isUnit = existsSync(join(directory, UNIT_FILE)) && !existsSync(dataDirectoryOf(directory));
  return isUnit && findProgram('terragrunt') ? 'terragrunt' : chooseProgram(directory);
}

/** The program that wrote the directory's lock file, or else whichever is installed. */
export function chooseProgram(directory: string): string {
  const lock = lockFile(directory);
  const usual = lock.includes('"registry.terraform.io/') ? 'terraform' : undefined;
  const suggested = lock.includes('"registry.opentofu.org/') ? 'tofu' : usual;
  // The other program would rewrite the lock file, so it is no substitute.
  const program = (suggested ? [suggested] : ['terraform', 'tofu']).find((name) => findProgram(name));
  if (program) return program;
  throw new UsageError(
    `${suggested ? `${suggested}, which wrote the lock file in ${directory}, was not` : 'Neither terraform nor tofu was'} found. ` +
      'Nothing was changed.\nInstall it, or name the program with --terraform.',
  );
}

export function lockedProviderVersion(directory: string): string | undefined {
  return /provider "[^"]*hetznercloud\/hcloud"\s*\{\s*version\s*=\s*"([^"]+)"/.exec(lockFile(directory))?.[1];
}

/** Where the state is kept, as `init` recorded it. */
export function backendOf(directory: string): Backend {
  const record = readIfThere(join(dataDirectoryOf(directory), 'terraform.tfstate'));
  const backend = record.startsWith('{') ? backendSchema.safeParse(JSON.parse(record)).data?.backend : undefined;
  const { hostname, address, endpoint, endpoints, conn_str: connection, host } = backend?.config ?? {};
  const nested: unknown[] = typeof endpoints === 'object' && endpoints !== null ? Object.values(endpoints) : [];
  const hosts = [hostname, address, endpoint, connection, host, ...nested]
    .filter((value) => typeof value === 'string')
    .map((value) => (value.includes('://') ? value : `https://${value}`))
    .filter((url) => URL.canParse(url))
    .map(hostIn);
  return { type: backend?.type ?? 'local', hosts };
}

export function dataDirectoryOf(directory: string): string {
  return resolve(directory, process.env.TF_DATA_DIR ?? '.terraform');
}

function lockFile(directory: string): string {
  return readIfThere(join(directory, '.terraform.lock.hcl'));
}

function readIfThere(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}
