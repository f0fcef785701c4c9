// The edit of the operator's own Terraform files that gives some servers another type. Nothing here writes.
import type { Clients } from '../../clients/clients.js';
import type { Plan } from '../../inspector/plan.js';
import { plannedServers } from '../../inspector/servers.js';
import { type Concern, refusal } from '../../model/consent/concern.js';
import { editsOf } from '../../model/hcl/describe.js';
import { type Draft, draftEdit, isExact, type Problem } from '../../model/hcl/draft.js';
import { describeEdits, type HclEdit } from '../../model/hcl/edit.js';
import type { Goal } from '../../model/hcl/forecast.js';
import { Modules } from '../../model/hcl/modules.js';
import { loadParser } from '../../model/hcl/parse.js';
import type { Rewrite, SourceFile } from '../../model/hcl/places.js';
import { Sources } from '../../model/hcl/sources.js';
import { lineAt } from '../../model/hcl/splices.js';
import { scalarsIn } from '../../model/hcl/values.js';
import { listed } from '../../model/util/text.js';
import type { ManagedNode } from './fleet.js';
import { poolIn } from './select.js';

/** What is to change about one server. */
export interface Wish {
  readonly address: string;
  readonly type?: string;
  readonly keepDisk?: boolean;
}

export type Named = Pick<ManagedNode, 'name' | 'address' | 'poolKey'>;

/** The current files and the changes wanted in them. `later` are the changes that this run will make afterwards. */
export async function readProblem(
  { project }: Pick<Clients, 'project'>,
  plan: Plan,
  wishes: readonly Wish[],
  later: readonly Wish[] = [],
): Promise<Problem> {
  const places = (await project.terraform()).places();
  const parse = places.configurationFiles('.').length > 0 ? await loadParser() : parseNothing;
  const variables = Object.entries(plan.variables).map(
    ([name, entry]) => [name, (entry as { value?: unknown } | null)?.value] as const,
  );
  return { sources: new Sources(places, parse), variables: new Map(variables), goals: goalsOf(plan, wishes, later) };
}

const parseNothing: Sources['parseHcl'] = () => ({ start: 0, end: 0, header: '', entries: [], blocks: [] });

function goalsOf(plan: Plan, wishes: readonly Wish[], later: readonly Wish[]): Goal[] {
  const keepsDisks = wishes.some(({ keepDisk }) => keepDisk);
  return plannedServers(plan).flatMap(({ address, typeAfter, keepDiskAfter }): Goal[] => {
    if (typeAfter === undefined) return [];
    const [now, then] = [wishes, later].map((some) => some.find((wish) => wish.address === address));
    const type = typeAfter.toLowerCase();
    const disk: Goal = {
      address,
      argument: 'keep_disk',
      configured: keepDiskAfter,
      wanted: now?.keepDisk ?? keepDiskAfter,
      later: then?.keepDisk,
    };
    return [
      { address, argument: 'server_type', configured: type, wanted: now?.type ?? type, later: then?.type },
      ...(keepsDisks ? [disk] : []),
    ];
  });
}

/** For `status`: what to write so that the servers at these addresses get these types, where that is certain. */
export async function hclEdits(clients: Clients, plan: Plan, types: ReadonlyMap<string, string>): Promise<HclEdit[]> {
  const draft = draftEdit(
    await readProblem(
      clients,
      plan,
      [...types].map(([address, type]) => ({ address, type })),
    ),
  );
  if (draft && isExact(draft)) return editsOf(draft.rewrites);
  const where = 'Wherever the configuration sets these types, since no line of it is for these servers alone';
  return [{ where, hcl: [...types].map(([address, type]) => `# ${address} is to be ${type}`).join('\n') }];
}

/** The files that any server's type passes through, before or after the edit. */
export function filesBehind({ sources, variables, goals }: Problem, rewrites: readonly Rewrite[]): SourceFile[] {
  const files = [sources, sources.with(...rewrites)].flatMap((each) => {
    const modules = new Modules(each, variables);
    const values = goals.map(({ address, argument }) => modules.argumentOf(address, argument, false));
    return [...values, ...values.flatMap((value) => scalarsIn(value))].flatMap(({ trail }) =>
      trail.map(({ file }) => file),
    );
  });
  return [...new Map(files.map((file) => [file.name, file])).values()].filter(
    ({ owner }) => owner === 'root' || owner === 'module',
  );
}

/** Why the draft cannot be used, or why there is none. */
export function obstacleTo(draft: Draft | undefined, problem: Problem, nodes: readonly Named[]): Concern | undefined {
  const asked = problem.goals.filter(({ configured, wanted }) => configured !== wanted);
  const names = namesOf(asked, nodes);
  const modules = new Modules(problem.sources, problem.variables);
  for (const goal of asked) {
    const found = modules.ignoring(goal.address, goal.argument);
    if (!found) continue;
    const { file, start } = found;
    const message = `${file.name}:${lineAt(file.text, start)} has ignore_changes for ${goal.argument}, so Terraform would not act on any edit for ${listed(namesOf([goal], nodes))}.`;
    const where = file.owner === 'foreign' ? ', in the source of that module or in a copy of your own' : '';
    return refusal(
      'type-ignored',
      message,
      `Make it stop ignoring ${goal.argument}${where}. See that "k3s-rescale plan" shows no resize that you do not want, then run this again.`,
    );
  }
  if (!draft) {
    const types = problem.goals.filter(({ argument }) => argument === 'server_type');
    const what =
      types.length < problem.goals.length && draftEdit({ ...problem, goals: types }) ? 'keep_disk' : 'server_type';
    const message = `No place was found in your own files that sets ${what} for ${listed(names)}.`;
    // A plain "apply" would find nothing to do after keep_disk alone.
    const remedy =
      what === 'keep_disk'
        ? 'Write keep_disk = true in the hcloud_server block, in the source of its module or in a copy of your own, then run this again. On a server that keeps its type, it does nothing.'
        : 'It may be fixed in a module or a linked file outside this directory, or come from a data source. Set it there, then run "k3s-rescale apply".';
    return refusal('no-edit', message, remedy);
  }
  const [shared] = draft.alsoChanges;
  if (!shared) return undefined;
  const others = namesOf(draft.alsoChanges, nodes);
  const message = `${listed(names)} cannot have a different ${shared.argument} from ${listed(others)}: one value sets it for them all.`;
  return refusal('shared-value', message, remedyForShared(draft, asked, nodes));
}

function remedyForShared({ alsoChanges, rewrites }: Draft, asked: readonly Goal[], nodes: readonly Named[]): string {
  const [type, ...otherTypes] = new Set(
    asked.filter(({ argument }) => argument === 'server_type').map(({ wanted }) => String(wanted)),
  );
  const addresses = new Set([...asked, ...alsoChanges].map(({ address }) => address));
  const [first] = nodes.filter(({ address }) => addresses.has(address));
  const pool = poolIn(first?.poolKey);
  const members = nodes.filter((node) => pool !== undefined && poolIn(node.poolKey) === pool);
  const isOnePool = members.length === addresses.size && members.every(({ address }) => addresses.has(address));
  const names = namesOf(asked, nodes).join(' ');
  if (alsoChanges.every(({ argument }) => argument === 'keep_disk')) {
    return `On a server that keeps its type, keep_disk does nothing. So write this and run the same command again:\n\n${describeEdits(editsOf(rewrites))}`;
  }
  const then = `run "k3s-rescale apply ${names}", which resizes no other. Until the others are resized too, a plain Terraform apply would cut their power.`;
  const isWritable = rewrites.every(({ file }) => file.owner !== 'given');
  if (isOnePool && isWritable && otherTypes.length === 0)
    return `Set it for the pool, with "k3s-rescale set ${String(pool)} ${String(type)} --write". Then ${then}`;
  return `Write this, then ${then}\n\n${describeEdits(editsOf(rewrites))}`;
}

export function namesOf(goals: readonly Pick<Goal, 'address'>[], nodes: readonly Named[]): string[] {
  return [...new Set(goals.map(({ address }) => nodes.find((node) => node.address === address)?.name ?? address))];
}
