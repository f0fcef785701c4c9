import { dropInPath, GuardedFile, ModuleFile } from '../../clients/guest/kubelet-files.js';
import type { GuestAccess, Guests, Manifests } from '../../clients/guest/port.js';
import { ConnectionLost, type RemoteHost } from '../../clients/ssh/remote-host.js';
import type { Backup } from '../../model/stored/snapshot.js';
import { Failure, Unreachable } from '../../model/util/errors.js';
import type { Agent } from '../record.js';
import type { WorkingCopy } from '../world/checkout.js';
import { DATA_DIR, type Host, MANIFESTS_DIR, TOKEN } from '../world/host.js';
import { architectureOf } from '../world/objects.js';
import type { World } from '../world/world.js';
import { tunnelPort } from './api-route.js';
import {
  etcdHealthOf,
  etcdMembersOf,
  factsOf,
  filesystemOf,
  manifestsOf,
  serviceStateOf,
  setupOf,
} from './guest-facts.js';
import type { CallOptions, Process } from './process.js';
import { checksumOf, runProgram } from './shell.js';

export const SNAPSHOT_BYTES = 4 * 2 ** 20;

const ON_THE_SERVER = `${DATA_DIR}/server/db/snapshots`;

export function guestsFor(world: World, process: Process, copy: WorkingCopy): Guests {
  const known = new Map<string, GuestAccess>();
  return {
    of({ ipv4, name }) {
      // A name may have passed to a new server, and an address does not.
      const host = world.everyHost.findLast((each) => (ipv4 ? each.publicIp === ipv4 : each.name === name));
      if (!host) throw new Error(`The simulated cluster has never had a server ${name}.`);
      const access = known.get(host.publicIp) ?? accessTo(world, process, copy, host);
      known.set(host.publicIp, access);
      return access;
    },
    // No address is given out twice, so no host key is on record for a new server's.
    expectNew: () => undefined,
  };
}

function accessTo(world: World, process: Process, copy: WorkingCopy, host: Host): GuestAccess {
  const { stage } = world;
  const { name, k3s } = host;
  const ssh = <Reply>(
    label: string,
    effect: (agent: Agent) => Reply | Promise<Reply>,
    options?: CallOptions,
  ): Promise<Reply> =>
    process.call(
      label,
      (agent) => {
        if (host.phase !== 'up' || host.sshdIsDown)
          throw new Unreachable(`${name}: SSH got no answer: connection refused`);
        // The real client reconnects and repeats most commands, so only some drops get through to its caller.
        if (stage.faults.isOn('ssh-drops', name) && stage.random.chance(0.15)) {
          throw new ConnectionLost(`${name}: the SSH connection was lost`, false);
        }
        return effect(agent);
      },
      options,
    );
  const shell: RemoteHost = {
    name,
    route: { user: 'root', host: host.publicIp, port: 22, jumpHosts: [] },
    run: (argv, { input, repeatable } = {}) =>
      ssh(`ssh:${String(argv[0])}`, (agent) => runProgram(world, host, agent, argv, input?.toString()), {
        writes: !repeatable,
      }),
    download: () => Promise.reject(new Failure(`${name}: only snapshots with a local copy are simulated.`)),
    upload: (file, path) => ssh('upload', () => void host.files.set(path, file.replace(/.*\//, ''))),
    forward: () => ssh('forward', () => ({ port: tunnelPort(host), close: () => undefined })),
    disconnect: () => undefined,
  };
  const restart = async (agent: Agent): Promise<void> => {
    stage.act(agent, 'restart-k3s', name);
    if (await new Promise<boolean>((then) => k3s.start({ then }))) return;
    throw host.phase === 'up'
      ? new Failure(`k3s did not restart on ${name}.`)
      : new ConnectionLost(`${name} went off`, true);
  };
  const stop = (agent: Agent): void => {
    stage.act(agent, 'stop-k3s', name);
    k3s.stop();
  };
  const retire = (agent: Agent, isRetired: boolean): void => {
    stage.act(agent, isRetired ? 'retire-k3s' : 'reinstate-k3s', name);
    k3s.isRetired = isRetired;
    stage.changed();
  };
  const manifests: Manifests = {
    list: () => ssh('listManifests', () => manifestsOf(host)),
    read: (path) =>
      ssh('readManifest', () => {
        const text = host.files.get(`${MANIFESTS_DIR}/${path}`);
        if (text === undefined) throw new Failure(`${name}: ${path}: No such file or directory`);
        return text;
      }),
    write: (path, text) =>
      ssh(
        'writeManifest',
        (agent) => {
          stage.act(agent, 'write-file', name, path);
          host.files.set(`${MANIFESTS_DIR}/${path}`, text);
          stage.changed();
        },
        { writes: true },
      ),
  };

  return {
    name,
    route: shell.route,
    forward: (port) => shell.forward(port),
    disconnect: () => undefined,
    readSetup: () => ssh('readSetup', () => setupOf(host)),
    readSetupAndSecrets: () => ssh('readSetup', () => ({ setup: setupOf(host), secrets: new Map([['token', TOKEN]]) })),
    measure: () => ssh('measure', () => factsOf(world, host)),
    survey: async () => ({
      setup: await ssh('readSetup', () => setupOf(host)),
      facts: await ssh('measure', () => factsOf(world, host)),
    }),
    filesystemUnder: () => ssh('filesystemUnder', () => filesystemOf(world, host)),
    growStorage: () =>
      ssh(
        'growStorage',
        (agent) => {
          stage.act(agent, 'grow', name);
          if (!host.grow()) throw new Failure(`${name}: \`resize2fs /dev/sda1\` exited with 1.`);
        },
        { writes: true },
      ),
    etcdHealth: () => ssh('etcdHealth', () => etcdHealthOf(world, host)),
    etcdMembers: () => ssh('etcdMembers', () => etcdMembersOf(world, host)),
    manifests: () => manifests,
    // Every image of the simulation is built for both architectures.
    readImage: () => ssh('readImage', () => ({ architecture: architectureOf(host) }), { seconds: [1, 4] }),
    k3s: () => ({
      state: () => ssh('k3sState', () => serviceStateOf(host)),
      invocation: () => ssh('k3sInvocation', () => `invocation-${k3s.invocation}`),
      journalTail: () => ssh('journalTail', () => 'level=info msg="k3s is simulated"'),
      restartService: () => ssh('restartService', restart, { writes: true }),
      isRetired: () => ssh('isRetired', () => k3s.isRetired),
      setRetired: (isRetired) => ssh('setRetired', (agent) => retire(agent, isRetired), { writes: true }),
      stopService: () => ssh('stopService', stop, { writes: true }),
    }),
    dropIn: (setup) => new GuardedFile(shell, dropInPath(setup)),
    moduleFile: ({ configFile }) => new ModuleFile(shell, configFile),
    readFoundation: (_, defaultsAreFlags) => ssh('readFoundation', () => ({ defaultsAreFlags, kubeletFiles: [] })),
    snapshotRoom: () =>
      ssh('snapshotRoom', () => {
        const [neededBytes, { freeBytes }] = [2 * SNAPSHOT_BYTES, filesystemOf(world, host)];
        return { directory: ON_THE_SERVER, neededBytes, freeBytes, ok: freeBytes >= neededBytes };
      }),
    savedSnapshots: () =>
      ssh('savedSnapshots', () =>
        copy.snapshots
          .filter((saved) => saved.includes(`-${name}-`))
          .map((saved) => ({ name: saved, path: `${ON_THE_SERVER}/${saved}`, bytes: SNAPSHOT_BYTES })),
      ),
    saveBackup: ({ namePrefix, localDirectory }) =>
      ssh('saveBackup', (agent) => save(world, host, agent, copy, namePrefix, localDirectory), { seconds: [1, 3] }),
    rootShell: () => shell,
  };
}

function save(world: World, host: Host, agent: Agent, copy: WorkingCopy, prefix: string, directory: string): Backup {
  const { stage } = world;
  const name = `${prefix}-${host.name}-${Date.parse(stage.loop.stamp()) / 1000}`;
  if (!etcdHealthOf(world, host).healthy)
    throw new Failure(`k3s on ${host.name} saved no snapshot: etcd has no leader.`);
  if (stage.faults.isOn('snapshot-missing')) throw new Failure(`k3s on ${host.name} exited 0, but saved no snapshot.`);
  stage.act(agent, 'snapshot', host.name, name);
  if (stage.faults.isOn('snapshot-corrupt'))
    throw new Failure(`The etcd snapshot ${name} from ${host.name} is damaged.`);
  world.saveSnapshot(name);
  copy.snapshots.push(name);
  const [remotePath, localPath] = [`${ON_THE_SERVER}/${name}`, `${directory}/${name}`];
  const tokenPath = `${localPath}.token`;
  return { kind: 'etcd', name, remotePath, localPath, tokenPath, bytes: SNAPSHOT_BYTES, sha256: checksumOf(name) };
}
