import type { Workstation } from '../../clients/workstation/port.js';
import type { World } from '../world/world.js';
import type { Process } from './process.js';

/** A computer that operators run the product on. Several may share one. */
export interface Computer {
  readonly name: string;
  readonly processes: Process[];
}

export function workstationFor(world: World, process: Process, user: string, computer: Computer): Workstation {
  const { name, processes } = computer;
  return {
    operator: `${user}@${name}`,
    hostname: name,
    bootId: `boot-of-${name}`,
    process: { machine: name, pid: process.id },
    fateOf({ machine, pid }) {
      if (machine !== name) return 'unknown';
      return processes.some(({ id, state }) => id === pid && state !== 'dead') ? 'alive' : 'dead';
    },
    uniqueId: () => `id-${world.stage.unique()}`,
    resolve: () => Promise.resolve([]),
    runShell: () =>
      process.call('runShell', () => ({ code: 0, stdout: '', stderr: '', timedOut: false }), { seconds: [1, 4] }),
    versionOutput: (program) =>
      Promise.resolve(program === 'kubectl' ? '{"gitVersion": "v1.34.3"}' : 'OpenTofu v1.10.0'),
    hasOrphanedApply: (serverId) =>
      process.call('hasOrphanedApply', () => {
        const { applying } = world.terraform;
        const isOrphan = processes.some(({ id, state }) => id === applying?.by && state === 'dead');
        return isOrphan && applying?.servers.some(({ host }) => host?.id === serverId) === true;
      }),
  };
}
