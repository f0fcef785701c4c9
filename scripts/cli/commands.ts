import type { Command } from 'commander';

interface CommandEntry {
  readonly name: string;
  readonly summary: string;
  readonly load: () => Promise<{ define: (command: Command) => void }>;
}

/** In the order of `--help`. */
export const COMMANDS: readonly CommandEntry[] = [
  {
    name: 'set',
    summary: 'Change a server type in cluster.yaml, or open a pull request that does',
    load: () => import('./commands/set.js'),
  },
  {
    name: 'assert-plan',
    summary: 'Judge a Terraform plan: the gate for CI, which needs no credentials',
    load: () => import('./commands/assert-plan.js'),
  },
  {
    name: 'lab',
    summary: 'Run a local cluster to rehearse on, with faults and a ledger',
    load: () => import('./commands/lab.js'),
  },
];
