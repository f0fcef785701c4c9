import type { Command } from 'commander';
import { PROCEDURES } from '../../runbooks/procedures/list.js';

interface CommandEntry {
  readonly name: string;
  readonly summary: string;
  readonly load: () => Promise<{ define: (command: Command) => void }>;
}

/** The commands of the procedures that have a `name` in the list of procedures, and no command file of their own. */
const PLAIN_PROCEDURES = PROCEDURES.flatMap(({ name, summary = '', load }): CommandEntry[] => {
  const loadCommand: CommandEntry['load'] = async () => {
    const [{ defineProcedure }, procedure] = await Promise.all([import('./commands/procedure.js'), load()]);
    return { define: (command) => defineProcedure(command, procedure) };
  };
  return name === undefined ? [] : [{ name, summary, load: loadCommand }];
});

/** In the order of `--help`. */
export const COMMANDS: readonly CommandEntry[] = [
  {
    name: 'init',
    summary: 'Write a starter project, or one that adopts running servers',
    load: () => import('./commands/init.js'),
  },
  {
    name: 'doctor',
    summary: 'Check programs, token, state, context and SSH, and say what to fix',
    load: () => import('./commands/doctor.js'),
  },
  {
    name: 'status',
    summary: 'Show each node as config, state, Hetzner, guest and Kubernetes see it',
    load: () => import('./commands/status.js'),
  },
  {
    name: 'recommend',
    summary: 'Say which type each pool needs, why, and at what price',
    load: () => import('./commands/recommend.js'),
  },
  {
    name: 'types',
    summary: 'List the types that a server can become, with stock and cost',
    load: () => import('./commands/types.js'),
  },
  {
    name: 'set',
    summary: 'Change a server type in cluster.yaml or in your own HCL',
    load: () => import('./commands/set.js'),
  },
  {
    name: 'assert-plan',
    summary: 'Judge a Terraform plan: the gate for CI, which needs no credentials',
    load: () => import('./commands/assert-plan.js'),
  },
  {
    name: 'plan',
    summary: 'Show what apply would do, cost and refuse; changes nothing',
    load: () => import('./commands/plan.js'),
  },
  {
    name: 'rehearse',
    summary: 'Run apply on a local copy of your cluster; changes nothing in the real one',
    load: () => import('./commands/rehearse.js'),
  },
  {
    name: 'apply',
    summary: 'Carry out the pending resizes, one node at a time',
    load: () => import('./commands/apply.js'),
  },
  {
    name: 'prepare',
    summary: 'Drain a node and shut it down, for a pipeline that runs the deploy itself',
    load: () => import('./commands/prepare.js'),
  },
  {
    name: 'finish',
    summary: 'After that deploy: verify the node and put it back in service',
    load: () => import('./commands/finish.js'),
  },
  {
    name: 'abort',
    summary: 'Put a node back in service at whatever type it has',
    load: () => import('./commands/abort.js'),
  },
  {
    name: 'replace',
    summary: 'Put a new server of any type in the place of each node',
    load: () => import('./commands/replace.js'),
  },
  {
    name: 'retire',
    summary: 'Drain a node, take it out of the cluster and delete its server',
    load: () => import('./commands/retire.js'),
  },
  {
    name: 'scale',
    summary: 'Give a pool more or fewer nodes, one at a time',
    load: () => import('./commands/scale.js'),
  },
  ...PLAIN_PROCEDURES,
  {
    name: 'snapshot',
    summary: 'Take an etcd snapshot, and keep a verified copy here',
    load: () => import('./commands/snapshot.js'),
  },
  {
    name: 'restore',
    summary: 'Put every Kubernetes object back to an etcd snapshot',
    load: () => import('./commands/restore.js'),
  },
  {
    name: 'demo',
    summary: 'Watch recommend, rehearse and apply on a local cluster, with no account',
    load: () => import('./commands/demo.js'),
  },
  {
    name: 'kubelet',
    summary: 'Check, roll out and verify reservations and eviction thresholds',
    load: () => import('./commands/kubelet.js'),
  },
  {
    name: 'report',
    summary: "Turn a run's log into the evidence for a change ticket",
    load: () => import('./commands/report.js'),
  },
  {
    name: 'lab',
    summary: 'Run a local cluster to practise on, with faults and a record of what happened',
    load: () => import('./commands/lab.js'),
  },
  {
    name: 'completion',
    summary: 'Print the script that makes bash, zsh or fish complete these commands',
    load: () => import('./commands/completion.js'),
  },
];
