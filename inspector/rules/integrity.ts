import { counted } from '../../model/util/text.js';
import type { Plan } from '../plan.js';
import type { Observation, Rule, Subject } from '../subject.js';

/** Does the plan show everything that apply would do? */
export const INTEGRITY_RULES: readonly Rule[] = [
  errored,
  refreshOnly,
  incomplete,
  omittedNewServers,
  deferredChanges,
  providerActions,
  failedChecks,
  unknownKeys,
  noServers,
];

function errored({ plan, pending }: Subject): Observation[] {
  if (!plan.errored && !(plan.applyable === false && pending.length > 0)) return [];
  return [
    {
      rule: 'errored-plan',
      severity: 'refusal',
      message: 'planning failed part-way, so the list of changes is partial',
      remedy: 'Fix the error that "plan" printed, and plan again. Let its exit code fail the job.',
    },
  ];
}

function refreshOnly({ plan }: Subject): Observation[] {
  if (plan.errored || !judgesNothing(plan)) return [];
  return [
    {
      rule: 'refresh-only',
      severity: 'refusal',
      message: `the plan compares none of the state's ${counted(plan.stateAddresses.length, 'resource')} with the configuration: it was made with -refresh-only, or with a -target that matches nothing`,
      remedy: 'Plan again without that flag. TF_CLI_ARGS and TF_CLI_ARGS_plan can also set it.',
    },
  ];
}

function incomplete({ plan, options, mode }: Subject): Observation[] {
  if (options.targeted || plan.errored || judgesNothing(plan)) return [];
  const omitted = omittedAddresses(plan);
  const [example] = omitted;
  if (plan.complete !== false && example === undefined) return [];
  const extent = example ? `leaves out ${counted(omitted.length, 'resource')}, such as ${example}` : 'is incomplete';
  const message = `the plan is partial, as after -target or -exclude: it ${extent}, so other changes may be pending`;
  // Targeting is the only way to rerun config writers node by node.
  if (mode === 'kubelet') return [{ rule: 'incomplete-plan', severity: 'warning', message }];
  return [{ rule: 'incomplete-plan', severity: 'refusal', message, remedy: 'Plan again without -target or -exclude.' }];
}

function judgesNothing({ changes, stateAddresses }: Plan): boolean {
  return stateAddresses.length > 0 && !changes.some(({ managed }) => managed);
}

/** A whole plan has an entry for every object in the state, if only a no-op. OpenTofu gives no other sign. */
function omittedAddresses({ changes, stateAddresses }: Plan): string[] {
  const listed = new Set(changes.map(({ address }) => address));
  for (const { previousAddress } of changes) if (previousAddress) listed.add(previousAddress);
  return stateAddresses.filter((address) => !listed.has(address));
}

/**
 * A new server that OpenTofu left out of the plan is not in the state either, so only its block in the configuration
 * shows it. A block with `enabled = false` looks the same.
 */
function omittedNewServers({ plan, options, mode, servers }: Subject): Observation[] {
  if (options.targeted || plan.errored || plan.complete !== undefined || mode === 'kubelet') return [];
  const known = new Set(plan.stateAddresses.concat(servers.map(({ address }) => address)));
  return plan.declarations
    .filter(({ address, type, single }) => single && type === 'hcloud_server' && !known.has(address))
    .map(({ address }) => ({
      rule: 'incomplete-plan',
      severity: 'refusal',
      address,
      message: 'this server is configured, but in neither the state nor the plan',
      remedy: 'Plan again without -target or -exclude, unless it is switched off by "enabled".',
      waivable: true,
    }));
}

function deferredChanges({ plan }: Subject): Observation[] {
  return plan.deferred.map((address) => ({
    rule: 'deferred-change',
    severity: 'refusal',
    address,
    message: 'its change is deferred to a later plan, so it cannot be judged',
    remedy: 'Apply what it waits for first, then plan again.',
  }));
}

function providerActions({ plan }: Subject): Observation[] {
  return plan.invocations.map((address) => ({
    rule: 'provider-action',
    severity: 'refusal',
    address,
    message: 'apply would run this action; an action can stop or reset a server without any resource change',
    remedy: 'Remove its action_trigger or -invoke.',
    waivable: true,
  }));
}

function failedChecks({ plan, mode }: Subject): Observation[] {
  return plan.failedChecks.map((address) => ({
    rule: 'failed-check',
    severity: mode === 'routine' ? 'warning' : 'refusal',
    address,
    message: 'a condition of the configuration does not hold',
    remedy: 'Its message is in the output of "plan". Fix that.',
    waivable: true,
  }));
}

function unknownKeys({ plan }: Subject): Observation[] {
  return plan.unknownKeys.map((address) => ({
    rule: 'unknown-key',
    severity: 'refusal',
    address,
    message: 'this version does not know this key of the plan, and it may describe more work',
    remedy: 'Update k3s-rescale, or read what the key holds.',
    waivable: true,
  }));
}

function noServers({ plan, servers, mode }: Subject): Observation[] {
  if (servers.length > 0 || plan.errored || judgesNothing(plan)) return [];
  const empty = !plan.changes.some(({ managed }) => managed);
  return [
    {
      rule: 'no-servers',
      severity: empty && mode !== 'routine' ? 'refusal' : 'warning',
      message: `the plan has no ${empty ? 'resource at all' : 'hcloud_server'}, so it says nothing about a cluster`,
      remedy: 'Check the directory, the workspace and the stack.',
    },
  ];
}
