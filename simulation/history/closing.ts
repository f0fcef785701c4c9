import { isTurnover, precautionsIn } from '../checker/story.js';
import type { Run } from '../operator.js';
import type { Command, CommandName, Ending } from '../record.js';
import type { Cast } from '../scenario.js';
import { clearFaults } from '../world/faults.js';
import { deploy, press } from '../world/people.js';
import { pull } from './pull.js';

const CHANGING: readonly CommandName[] = [
  'apply',
  'prepare',
  'finish',
  'abort',
  'kubelet apply',
  'restore',
  'replace',
  'retire',
  'scale',
];

/** Two commands may have been left half done, and each may name another that has to come first. */
const MOST_RERUNS = 5;

const ADVICE =
  /k3s-rescale (apply|kubelet apply|finish|abort|replace|retire|scale)(?: (prod-\w+-\d+))?(?: --to (\w+))?/;

/** Removes every cause, then does what the manual says: the same command again, or the one that the message names. */
export async function close(cast: Cast, runs: readonly Run[]): Promise<void> {
  const { stage } = cast.world;
  const changing = runs.filter(({ command }) => CHANGING.includes(command.name));
  const last = changing.at(-1);
  const ending = await last?.ended;
  if (!last || (ending?.exit === 0 && isTidy(cast))) return;
  await removeCauses(cast);
  stage.note({ kind: 'calm' });

  // k3s stays stopped after a restore that was cut short, and only another restore deals with that.
  const restore = changing.findLast(({ command }) => command.name === 'restore');
  const mustRestore = restore !== undefined && stage.scene.nodes.some((node) => node.powered && node.etcdIsDown);
  const { operator, command: first } = mustRestore ? restore : last;
  let command: Command | undefined = ending?.exit === 0 && !mustRestore ? followUp(cast, first, ending) : first;
  for (let count = 0; command && count < MOST_RERUNS; count++) {
    pull(cast);
    // The type may by now be one that a server has outgrown, and the configuration has what is still wanted.
    const to = command.name === 'replace' ? command.to : undefined;
    const outcome = await operator.run({ ...command, to, accept: ['undo-resize', 'delete-server'], soakMs: undefined });
    if (command.name === 'prepare' && outcome.exit === 0) await deploy(cast.world, operator.copy);
    doByHand(cast, outcome);
    command = followUp(cast, command, outcome);
  }
  stage.note({ kind: 'over' });
}

/** Carries out the two remedies that are not commands of the product. */
function doByHand({ world, operator, colleague, pipeline }: Cast, { message, concerns = [] }: Ending): void {
  const said = [...concerns, message].join('\n');
  const [, member] = /(prod-cp-\d+).*\n?.*"etcdctl member remove"/.exec(said) ?? [];
  if (member) world.etcd.expel(world.host(member));
  if (!said.includes('Put the old type back')) return;
  const controlPlanes = world.hosts.filter(({ isControlPlane }) => isControlPlane);
  for (const { copy } of [operator, colleague, pipeline]) {
    for (const { name, type } of controlPlanes) if (name in copy.types) copy.setType(name, type);
  }
}

function followUp(cast: Cast, command: Command, { exit, message, concerns = [] }: Ending): Command | undefined {
  const { nodes } = command;
  if (exit === 0 && isTidy(cast)) return undefined;
  if (exit === 0 && command.name === 'prepare') return { name: 'finish', nodes };
  const said = [...concerns.filter((concern) => concern.startsWith('refusal')), message].join('\n');
  // Without the API, the product cannot tell that a server which is off is only a worker, so the operator has to say
  // so.
  const [, worker] = /add --without (prod-worker-\d)/.exec(message) ?? [];
  if (worker && !cast.world.stage.scene.apiUp) return { ...command, without: [...(command.without ?? []), worker] };
  const [, name, node, to] = ADVICE.exec(exit === 0 ? message : said) ?? [];
  // After exit 0, a bare `apply` is named for the nodes that this run did not select.
  const isForOthers = exit === 0 && name === 'apply' && !node;
  if (name && !isForOthers)
    return { name: name as CommandName, nodes: node ? [node] : name === 'apply' ? nodes : [], to };
  const { nodes: now, remains } = cast.world.stage.scene;
  const isOutOfStep = remains.length > 0 || now.some(({ typeInState }) => !typeInState);
  // A bare `scale` carries out the additions and removals that are pending. Each refusal of a plan with one names it.
  const namesTheGone = cast.world.hetzner.deleted.some((host) => nodes?.includes(host.name));
  if (exit === 2 && namesTheGone) return { name: 'scale' };
  if (isOutOfStep && (exit !== 1 || !isTurnover(command))) return { name: 'scale' };
  if (isTurnover(command)) return exit === 1 ? command : { name: 'scale' };
  // These commands have one job, which is either done or may never succeed. `apply` takes up whatever is left.
  const isSpent = exit === 0 || ['prepare', 'finish', 'abort', 'restore'].includes(command.name);
  const off = cast.world.hosts.filter(({ machine }) => !machine.powered).map((host) => host.name);
  return isSpent ? { name: 'apply', nodes: nodes?.length ? [...new Set([...nodes, ...off])] : nodes } : command;
}

function isTidy({ world: { stage } }: Cast): boolean {
  const { nodes, held, remains } = stage.scene;
  return (
    !held &&
    remains.length === 0 &&
    nodes.every(({ typeInState }) => typeInState) &&
    precautionsIn(stage.scene).length === 0 &&
    nodes.every((node) => node.powered && !node.marker && !node.inJournal && typeof node.cordonBy !== 'number')
  );
}

/**
 * A `count` can only drop its last server, so a server that was added by hand after a spare blocks the spare's removal.
 */
function withdrawAdditions({ world, operator, colleague, pipeline }: Cast): void {
  if (!world.stage.entries.some((entry) => entry.kind === 'disturbance' && entry.name === 'add-to-configuration'))
    return;
  for (const { copy } of [operator, colleague, pipeline]) {
    for (const pool of ['cp', 'worker'] as const) {
      const last = copy.slotsIn(pool).at(-1);
      if (world.hosts.every(({ name }) => name !== last?.name)) copy.shrink(pool);
    }
  }
}

/** People put right what people broke. What the product left off, cordoned or marked is left for the product. */
async function removeCauses(cast: Cast): Promise<void> {
  const { world, sleep } = cast;
  const { stage, hosts, nodes, workloads, terraform } = world;
  clearFaults(world);
  for (const app of workloads.apps) app.degraded = false;
  terraform.nextDelayMs = 0;
  // An outage, an apply, a drain and a reboot by kured all end within this.
  await sleep(160_000);
  terraform.strayChange = false;
  for (const host of hosts) {
    const { cordonBy, inJournal } = stage.scene.nodes.find(({ name }) => name === host.name) ?? {};
    host.runtimeIsDown = host.hasLocalData = false;
    // Without a Node or a journal entry, the product cannot know that it turned this server off.
    const isDisowned = !nodes.get(host.name) && !inJournal;
    if (host.phase === 'off' && (typeof host.downBy !== 'number' || isDisowned)) press(world, host, 'poweron');
    const wasStopped = stage.entries.some(
      (entry) => entry.kind === 'disturbance' && entry.name === 'stop-k3s' && entry.node === host.name,
    );
    const needsRestart = !nodes.get(host.name) || (wasStopped && !host.k3s.runs);
    if (host.phase === 'up' && needsRestart && !host.k3s.isRetired) host.k3s.start();
    if (cordonBy === 'person' || cordonBy === 'kured') nodes.setCordon(stage.agent('person'), host, false);
  }
  if (world.setup.hclFile) withdrawAdditions(cast);
  stage.changed();
  await sleep(90_000);
}
