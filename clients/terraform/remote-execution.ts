// HCP Terraform and Terraform Enterprise can run plans and applies on their own machines. Such an apply waits in a queue
// while the server is off, and neither the guard nor a rerun can see whether it is at work.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { RemoteExecution } from './failures.js';
import type { Backend } from './working-directory.js';

const LARGEST_BOOKMARK = 1024;

/**
 * Only the workspace knows its execution mode. Any parallelism but the default is fine for a local run, and makes Terraform
 * refuse a remote one before it uploads the configuration or queues a run.
 */
export function remoteExecutionTrap({ type }: Backend): string[] {
  return type === 'cloud' || type === 'remote' ? ['-parallelism=9'] : [];
}

/** Where a remote plan was made all the same, its file holds only the run's id. */
export function requireLocalPlan(file: string, directory: string): void {
  const isSmall = existsSync(file) && statSync(file).size <= LARGEST_BOOKMARK;
  if (isSmall && readFileSync(file, 'utf8').includes('"remote_plan_format"')) throw new RemoteExecution(directory);
}
