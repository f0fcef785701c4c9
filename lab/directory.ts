import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { LabUsageError } from './errors.js';
import { labPaths } from './paths.js';
import { recordedProcesses, recordProcess } from './processes.js';

/** All that a lab of any layout, or Terraform on its behalf, puts into the project directory. */
const LAB_ENTRIES = [
  ...['.lab', '.gitignore', 'lab.env', 'rescale.yaml'],
  ...['cluster.yaml', 'cdktf.json', 'cdktf.out', 'main.tf', 'terraform.tfvars', 'kube.tf', 'kube-hetzner'],
  ...['pool', 'copy.auto.tfvars.json', '.terraform', '.terraform.lock.hcl'],
  ...['terraform.tfstate', 'terraform.lab.tfstate'].flatMap((state) => [
    state,
    `${state}.backup`,
    `.${state}.lock.info`,
  ]),
];

/** Makes `directory` ready for a new lab, and returns the function that undoes that. */
export function claimDirectory(directory: string): () => void {
  const existed = existsSync(directory);
  refuseUnusable(directory, existed);
  if (isLabDirectory(directory)) removeLabEntries(directory);

  const paths = labPaths(directory);
  mkdirSync(directory, { recursive: true });
  // Not recursive: of two labs started here at once, the second must fail.
  mkdirSync(paths.internals, { mode: 0o700 });
  writeFileSync(paths.log, '');
  for (const place of [paths.processes, paths.starter]) mkdirSync(place, { recursive: true });
  recordProcess(paths.starter, process.pid);

  return () => {
    removeLabEntries(directory);
    if (!existed && existsSync(directory) && readdirSync(directory).length === 0) rmdirSync(directory);
  };
}

export function isLabDirectory(directory: string): boolean {
  return existsSync(labPaths(directory).log);
}

function refuseUnusable(directory: string, exists: boolean): void {
  if (directory.includes(delimiter) || /\p{Cc}/u.test(directory)) {
    throw new LabUsageError(
      `${directory} cannot go into PATH or KUBECONFIG. Choose a path with no "${delimiter}" or control character.`,
    );
  }
  if (!exists) return;
  if (!statSync(directory).isDirectory()) {
    throw new LabUsageError(`${directory} is a file. Name a new or empty directory.`);
  }
  if (!isLabDirectory(directory) && readdirSync(directory).length > 0) {
    throw new LabUsageError(`${directory} is not empty and is not a lab's. Name a new or empty directory.`);
  }
  const { processes, starter } = labPaths(directory);
  if ([processes, starter].flatMap(recordedProcesses).length > 0) {
    throw new LabUsageError(`A lab is still running in ${directory}. End it with "k3s-rescale lab down" first.`);
  }
}

function removeLabEntries(directory: string): void {
  const { copied } = labPaths(directory);
  const others = existsSync(copied) ? (JSON.parse(readFileSync(copied, 'utf8')) as string[]) : [];
  for (const entry of [...others, ...LAB_ENTRIES]) {
    rmSync(join(directory, entry), { recursive: true, force: true, maxRetries: 5 });
  }
}
