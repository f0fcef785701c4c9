import { etcdMemberHealth } from '../../../clients/guest/etcd-health.js';
import { complaintOf, runK3s } from '../../../clients/guest/k3s-command.js';
import { K3sService } from '../../../clients/guest/k3s-service.js';
import { outputOf, succeeds } from '../../../clients/ssh/remote-host.js';
import { Failure, Unreachable } from '../../../model/util/errors.js';
import { isOn } from '../../../model/guest/k3s-options.js';
import { counted } from '../../../model/util/text.js';
import { done, type Look, missing, type Step, waiting } from '../../engine/runner.js';
import * as commands from './commands.js';
import type { K3sServer } from './servers.js';
import type { Source } from './source.js';

export interface Restore extends commands.Roles {
  readonly source: Source;
  /** Names the data that the peers set aside. */
  readonly seconds: number;
  readonly commandLimitMs: number;
}

/** One server's part in it. */
export interface Turn {
  readonly restore: Restore;
  readonly server: K3sServer;
}

/** k3s itself said that it has not reset the cluster. */
export class ResetRefused extends Failure {}

/**
 * A step whose result cannot be told from an earlier run's by looking, so it is done once in every run. That is also why
 * a rerun starts from the beginning: it is never wrong to restore the same snapshot again.
 */
function once(name: string, limit: Step<Turn>['limit'], act: (turn: Turn) => Promise<void>): Step<Turn> {
  const finished = new WeakSet<Turn>();
  return {
    name,
    limit,
    check: (turn) => (finished.has(turn) ? done() : missing('not yet done')),
    async act(turn) {
      await act(turn);
      finished.add(turn);
    },
  };
}

export const stageSecrets = once('stage the token', 'answer', (turn) => run(turn, commands.stageSecrets(turn.server)));

export const stageSnapshot: Step<Turn> = {
  name: 'upload the snapshot',
  limit: 'snapshot',
  async check({ server, restore }) {
    const options = { repeatable: true, timeoutMs: restore.commandLimitMs };
    const { stdout } = await server.host.run(['sha256sum', commands.pathsOn(server).snapshot], options);
    return stdout.startsWith(restore.source.sha256)
      ? done('its checksum matches')
      : missing('the server has no whole copy of it');
  },
  act: (turn) => run(turn, commands.stageSnapshot(turn.server, turn.restore.source.path)),
};

export const stopK3s: Step<Turn> = {
  name: 'stop k3s',
  limit: 'shutdown',
  async check({ server }) {
    const { activeState } = await serviceOf(server).state();
    return ['inactive', 'failed'].includes(activeState) ? done() : missing(`k3s is ${activeState}`);
  },
  act: (turn) => run(turn, commands.stop(turn.server)),
};

export const resetCluster = once('restore etcd', 'snapshot', async (turn) => {
  const { host, setup } = turn.server;
  await run(turn, commands.prepareReset(turn.server));
  const result = await runK3s(host, setup, commands.reset(turn.server).argv.slice(1), {
    timeoutMs: turn.restore.commandLimitMs,
  });
  if (result.code !== 0 && result.stderr.includes('address already in use')) {
    throw new Unreachable('another k3s is running there, perhaps a restore whose connection was lost');
  }
  // With `log:` in its config, k3s says it elsewhere.
  const saidSo = result.stderr.includes('cluster membership has been reset');
  if (result.code === 0 && (saidSo || (await succeeds(host, ['test', '-e', commands.pathsOn(turn.server).resetFlag]))))
    return;
  throw new ResetRefused(`k3s on ${host.name} did not restore the snapshot: ${complaintOf(result)}`);
});

export const pointAtFirst = once('point at the restored server', 'answer', (turn) =>
  run(turn, commands.pointAt(turn.restore.first, turn.server)),
);

export const setAside: Step<Turn> = {
  name: 'set the old data aside',
  limit: 'answer',
  async check({ server }) {
    return (await succeeds(server.host, ['test', '-e', commands.pathsOn(server).etcd]))
      ? missing('it is still in place')
      : done();
  },
  act: (turn) => run(turn, commands.setAside(turn.server, turn.restore.seconds), { repeatable: false }),
};

export const startK3s: Step<Turn> = {
  name: 'start k3s',
  limit: 'boot',
  async check({ server }): Promise<Look> {
    const { active, activeState, subState } = await serviceOf(server).state();
    if (['inactive', 'failed'].includes(activeState)) return missing(`k3s is ${activeState}`);
    if (!active) return waiting(`k3s is ${activeState} (${subState})`);
    if (isOn(server.setup.config['disable-etcd'])) return done();
    const { healthy, learner, reason } = await etcdMemberHealth(server.host);
    if (learner) return waiting('its etcd member is still catching up');
    return healthy ? done() : waiting(reason ?? 'etcd is not healthy');
  },
  act: (turn) => run(turn, commands.start(turn.server)),
};

/** A peer that had founded a cluster of its own would be healthy too, but it would be a second leader. */
export const oneCluster: Step<Restore> = {
  name: 'etcd is one cluster',
  limit: 'boot',
  passes: 2,
  async check({ first, peers }) {
    const members = await Promise.all(
      [first, ...peers].map(async ({ name, host }) => ({ name, ...(await etcdMemberHealth(host)) })),
    );
    const sick = members.find(({ healthy }) => !healthy);
    if (sick) return waiting(`${sick.name}: ${sick.reason ?? 'etcd is not healthy'}`);
    const leaders = members.filter(({ isLeader }) => isLeader).map(({ name }) => name);
    if (leaders.length === 1) return done(`${counted(members.length, 'member')}, led by ${leaders.join()}`);
    return waiting(`there are ${counted(leaders.length, 'leader')}: ${leaders.join(', ')}`);
  },
};

export const cleanUp = once('clean up', 'answer', (turn) => run(turn, commands.cleanUp(turn.server)));

export function serviceOf({ host }: K3sServer): K3sService {
  return new K3sService(host, 'server');
}

export async function run(
  { server, restore }: Turn,
  list: readonly commands.Command[],
  { repeatable = true } = {},
): Promise<void> {
  for (const { argv, input } of list) {
    if (input && 'file' in input) await server.host.upload(input.file, argv.at(-1) ?? '');
    else await outputOf(server.host, argv, { input: input?.text, repeatable, timeoutMs: restore.commandLimitMs });
  }
}
