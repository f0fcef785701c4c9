import type { CommandResult } from '../../clients/ssh/remote-host.js';
import type { Agent } from '../record.js';
import { ETCD_DIR, type Host } from '../world/host.js';
import { CONFIG_FILE } from '../world/k3s.js';
import type { World } from '../world/world.js';

interface Invocation {
  readonly world: World;
  readonly host: Host;
  readonly agent: Agent;
  readonly args: readonly string[];
  /** The arguments that are absolute paths. */
  readonly paths: readonly string[];
  readonly input: string;
}

type Program = (invocation: Invocation) => CommandResult;

const ok = (stdout = '', stderr = ''): CommandResult => ({ code: 0, stdout, stderr });
const failed = (stderr = ''): CommandResult => ({ code: 1, stdout: '', stderr });
const MISSING = failed('No such file or directory');

/** As much of a shell as the kubelet's files and a restore need. A snapshot file holds the snapshot's name. */
const PROGRAMS: Readonly<Record<string, Program>> = {
  mkdir: () => ok(),
  chmod: () => ok(),
  sync: () => ok(),
  cat: ({ host, paths: [path = ''] }) => (host.files.has(path) ? ok(host.files.get(path)) : MISSING),
  ls: ({ host, paths: [path = ''] }) => ok(entriesOf(host, path).join('\n')),
  test({ host, args: [flag, path = ''] }) {
    const text = host.files.get(path);
    return (flag === '-s' ? Boolean(text) : text !== undefined || entriesOf(host, path).length > 0) ? ok() : failed();
  },
  sha256sum: ({ host, paths: [path = ''] }) =>
    host.files.has(path) ? ok(`${checksumOf(host.files.get(path) ?? '')}  ${path}\n`) : MISSING,
  tee: (invocation) => put(invocation, invocation.paths[0] ?? '', invocation.input),
  cp(invocation) {
    const [from = '', to = ''] = invocation.paths;
    const text = invocation.host.files.get(from);
    return text === undefined ? MISSING : put(invocation, to, text);
  },
  mv(invocation) {
    const { host, paths } = invocation;
    const [from = '', to = ''] = paths;
    const text = host.files.get(from);
    host.files.delete(from);
    return text === undefined ? MISSING : put(invocation, to, text);
  },
  rm(invocation) {
    const { host, paths } = invocation;
    for (const file of [...host.files.keys()]) {
      if (paths.some((path) => file === path || file.startsWith(`${path}/`))) put(invocation, file, undefined);
    }
    return ok();
  },
  systemctl({ world, host, agent, args: [verb] }) {
    if (verb !== 'stop' && verb !== 'start' && verb !== 'restart')
      return failed(`The simulation has no "systemctl ${String(verb)}".`);
    if (verb !== 'start') {
      world.stage.act(agent, 'stop-k3s', host.name);
      host.k3s.stop();
      host.k3s.restarts = 0;
    }
    if (verb !== 'stop') {
      world.stage.act(agent, 'start-k3s', host.name);
      if (host.k3s.state === 'inactive') host.k3s.start();
    }
    return ok();
  },
  k3s({ world: { stage, etcd }, host, agent, args }) {
    const path = args.find((word) => word.startsWith('--cluster-reset-restore-path='))?.split('=')[1];
    const snapshot = etcd.snapshots.get(host.files.get(path ?? '') ?? '');
    if (host.k3s.state !== 'inactive') return failed('level=fatal msg="listen tcp :2380: address already in use"');
    if (!snapshot) return failed('level=fatal msg="etcd: snapshot path does not exist"');
    stage.act(agent, 'reset-etcd', host.name);
    const old = host.files.get(ETCD_DIR);
    if (old !== undefined) host.files.set(`${ETCD_DIR}-old-${Date.parse(stage.loop.stamp()) / 1000}`, old);
    host.files.set(ETCD_DIR.replace(/etcd$/, 'reset-flag'), '');
    etcd.reset(host, snapshot);
    return ok('', 'Managed etcd cluster membership has been reset, restart without --cluster-reset flag now.');
  },
};

export function runProgram(world: World, host: Host, agent: Agent, argv: readonly string[], input = ''): CommandResult {
  const [name = '', ...args] = argv;
  const program = PROGRAMS[name];
  if (!program) throw new Error(`The simulation's shell has no program "${name}".`);
  return program({ world, host, agent, args, paths: args.filter((word) => word.startsWith('/')), input });
}

export function checksumOf(text: string): string {
  return Buffer.from(text).toString('hex').slice(-64).padStart(64, '0');
}

function put({ world, host, agent }: Invocation, path: string, text: string | undefined): CommandResult {
  if (path.startsWith(CONFIG_FILE) && path.endsWith('.yaml')) world.stage.act(agent, 'write-file', host.name, path);
  if (text === undefined) host.files.delete(path);
  else host.files.set(path, text);
  return ok();
}

function entriesOf({ files }: Host, directory: string): string[] {
  const below = [...files.keys()].filter((path) => path.startsWith(`${directory}/`));
  return [...new Set(below.map((path) => path.slice(directory.length + 1).replace(/\/.*/, '')))];
}
