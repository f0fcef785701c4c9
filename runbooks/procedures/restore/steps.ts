import { complaintOf, runK3s } from '../../../clients/guest/k3s-command.js';
import { outputOf, succeeds } from '../../../clients/ssh/remote-host.js';
import { isOn } from '../../../model/guest/k3s-options.js';
import { Failure, Unreachable } from '../../../model/util/errors.js';
import { counted } from '../../../model/util/text.js';
import { done, missing, once, type Step, waiting } from '../../engine/runner.js';
import * as commands from './commands.js';
import { pathsOn } from './paths.js';
import type { K3sServer } from './servers.js';
import type { Source } from './source.js';

export interface Restore extends commands.Roles {
  readonly source: Source;
  /** Names the data that the peers set aside. */
  readonly seconds: number;
  readonly commandLimitMs: number;
}

/** One server's part in a step. A rerun starts from the beginning: it is never wrong to restore the same snapshot again. */
export type ServerStep = (restore: Restore, server: K3sServer) => Step;

/** k3s has ended, and has not finished the reset. */
export class ResetRefused extends Failure {}

export const stageSecrets: ServerStep = (restore, server) =>
  once('stage the token', 'answer', () => run(restore, server, commands.stageSecrets(server)));

export const stageSnapshot: ServerStep = (restore, server) => ({
  name: 'upload the snapshot',
  limit: 'snapshot',
  async check() {
    const options = { repeatable: true, timeoutMs: restore.commandLimitMs };
    const { stdout } = await server.host.run(['sha256sum', pathsOn(server).snapshot], options);
    return stdout.startsWith(restore.source.sha256)
      ? done('its checksum matches')
      : missing('the server has no whole copy of it');
  },
  act: () => run(restore, server, commands.stageSnapshot(server, restore.source.path)),
});

export const stopK3s: ServerStep = (restore, server) => ({
  name: 'stop k3s',
  limit: 'shutdown',
  async check() {
    const { activeState } = await server.guest.k3s('server').state();
    return ['inactive', 'failed'].includes(activeState) ? done() : missing(`k3s is ${activeState}`);
  },
  act: () => run(restore, server, commands.stop(server)),
});

export const resetCluster: ServerStep = (restore, server) =>
  once('restore etcd', 'snapshot', async () => {
    const { host, setup } = server;
    await run(restore, server, commands.prepareReset(server));
    const result = await runK3s(host, setup, commands.reset(server).argv.slice(1), {
      timeoutMs: restore.commandLimitMs,
    });
    if (result.code !== 0 && result.stderr.includes('address already in use')) {
      throw new Unreachable('another k3s is running there, perhaps a restore whose connection was lost');
    }
    // k3s writes its reset-flag before etcd starts, and exits with 0 also after a signal or a failure in the background.
    if (result.code === 0 && result.stderr.includes('cluster membership has been reset')) return;
    const how = result.code === 0 ? 'it ended before the reset was finished. Its last output: ' : '';
    throw new ResetRefused(`k3s on ${host.name} did not restore the snapshot: ${how}${complaintOf(result)}`);
  });

export const keepToken: ServerStep = (restore, server) => ({
  ...once("keep the snapshot's token", 'answer', () => run(restore, server, commands.keepToken(server))),
  when: () => server.changesToken === true,
});

export const pointAtFirst: ServerStep = (restore, server) =>
  once('point at the restored server', 'answer', () => run(restore, server, commands.pointAt(restore.first, server)));

export const setAside: ServerStep = (restore, server) => ({
  name: 'set the old data aside',
  limit: 'answer',
  check: async () =>
    (await succeeds(server.host, ['test', '-e', pathsOn(server).etcd])) ? missing('it is still in place') : done(),
  act: () => run(restore, server, commands.setAside(server, restore.seconds), { repeatable: false }),
});

export const START_K3S = 'start k3s';

export const startK3s: ServerStep = (restore, server) => ({
  name: START_K3S,
  limit: 'boot',
  async check() {
    const { active, activeState, subState } = await server.guest.k3s('server').state();
    if (['inactive', 'failed'].includes(activeState)) return missing(`k3s is ${activeState}`);
    if (!active) return waiting(`k3s is ${activeState} (${subState})`);
    if (isOn(server.setup.config['disable-etcd'])) return done();
    const { healthy, learner, reason } = await server.guest.etcdHealth();
    if (learner) return waiting('its etcd member is still catching up');
    return healthy ? done() : waiting(reason ?? 'etcd is not healthy');
  },
  act: () => run(restore, server, commands.start(server)),
});

/** A peer that had founded a cluster of its own would be healthy too, but it would be a second leader. */
export function oneCluster({ first, peers }: Restore): Step {
  return {
    name: 'etcd is one cluster',
    limit: 'boot',
    passes: 2,
    async check() {
      const members = await Promise.all(
        [first, ...peers].map(async ({ name, guest }) => ({ name, ...(await guest.etcdHealth()) })),
      );
      const sick = members.find(({ healthy }) => !healthy);
      if (sick) return waiting(`${sick.name}: ${sick.reason ?? 'etcd is not healthy'}`);
      const leaders = members.filter(({ isLeader }) => isLeader).map(({ name }) => name);
      if (leaders.length === 1) return done(`${counted(members.length, 'member')}, led by ${leaders.join()}`);
      return waiting(`there are ${counted(leaders.length, 'leader')}: ${leaders.join(', ')}`);
    },
  };
}

export const cleanUp: ServerStep = (restore, server) =>
  once('clean up', 'answer', () => run(restore, server, commands.cleanUp(server)));

export async function run(
  restore: Pick<Restore, 'commandLimitMs'>,
  { host }: Pick<K3sServer, 'host'>,
  list: readonly commands.Command[],
  { repeatable = true } = {},
): Promise<void> {
  for (const { argv, input } of list) {
    if (input && 'file' in input) await host.upload(input.file, argv.at(-1) ?? '');
    else await outputOf(host, argv, { input: input?.text, repeatable, timeoutMs: restore.commandLimitMs });
  }
}
