// Every command that a restore changes a server with. The dry run prints these, and the steps run them.
import { DEFAULT_CONFIG_FILE, DEFAULT_DATA_DIR } from '../../../clients/guest/k3s-setup.js';
import { isOn, isSecret, listOf, textOf } from '../../../model/guest/k3s-options.js';
import { pathsOn } from './paths.js';
import type { K3sServer, Worker } from './servers.js';

export interface Command {
  readonly argv: readonly string[];
  readonly input?: Input;
}

/** A command's input, with a description that reveals no secret. */
type Input = { readonly description: string } & ({ readonly text: string } | { readonly file: string });

export interface Roles {
  /** Gets the snapshot, and becomes the only etcd member. */
  readonly first: K3sServer;
  /** The other members, which join it with empty data. */
  readonly peers: readonly K3sServer[];
  /** Servers with an API but no etcd, which only have to forget what they have cached. */
  readonly apiOnly: readonly K3sServer[];
}

export const USUAL_AGENT_UNIT = 'k3s-agent';

/** Secrets that a reset needs, each of which k3s can also read from a file. */
const SECRETS = ['token', 'agent-token', 'vpn-auth'];

export function stageSecrets(server: K3sServer): Command[] {
  const { work } = pathsOn(server);
  const write = (path: string, name: string, text: string): Command => ({
    argv: ['tee', path],
    input: { description: `the ${name}`, text: `${text}\n` },
  });
  return [
    { argv: ['mkdir', '-p', '-m', '700', work] },
    ...secretsOf(server).map(([name, text]) => write(`${work}/${name}`, name, text)),
  ];
}

/**
 * Always uploads the verified, unzipped file, whatever its source, because some releases of k3s cannot restore a zip.
 */
export function stageSnapshot(first: K3sServer, file: string): Command[] {
  const { snapshot } = pathsOn(first);
  return [{ argv: ['tee', snapshot], input: { description: 'the snapshot', file } }];
}

/** The note survives a killed run, so that the rerun can tell the original data from that of a first attempt. */
export function noteOldData(first: K3sServer, text: string): Command[] {
  return [
    {
      argv: ['tee', pathsOn(first).oldData],
      input: { description: 'the list of data that earlier restores set aside', text },
    },
  ];
}

export function stop({ setup }: K3sServer): Command[] {
  return [{ argv: ['systemctl', 'stop', setup.unit] }];
}

/** Without waiting: a member is not ready until it has a quorum. */
export function start({ setup }: K3sServer): Command[] {
  return [{ argv: ['systemctl', 'start', '--no-block', setup.unit] }];
}

/** Without waiting: the unit has no start timeout. */
export function restartUnit(unit = USUAL_AGENT_UNIT): Command[] {
  return [{ argv: ['systemctl', 'restart', '--no-block', unit] }];
}

/** k3s needs its own token file to exist, even when it is given another one. */
export function prepareReset(first: K3sServer): Command[] {
  const { work, resetFlag } = pathsOn(first);
  const token = `${first.setup.dataDir}/server/token`;
  return [
    ...(first.tokenOnDisk === undefined
      ? [{ argv: ['cp', `${work}/token`, token] }, { argv: ['chmod', '600', token] }]
      : []),
    { argv: ['rm', '-f', resetFlag] },
  ];
}

/** Run by hand, k3s reads its config files but not its unit. So the unit's options are repeated, and no file is edited. */
export function reset(first: K3sServer): Command {
  const { setup } = first;
  const { work, snapshot } = pathsOn(first);
  const options: Record<string, unknown> = {
    'node-name': setup.config['node-name'],
    ...Object.fromEntries(Object.entries(setup.flags).filter(([name]) => !isSecret(name))),
    config: setup.configFile === DEFAULT_CONFIG_FILE ? undefined : setup.configFile,
    'data-dir': setup.dataDir === DEFAULT_DATA_DIR ? undefined : setup.dataDir,
    'agent-token-file': setup.config['agent-token-file'],
    ...Object.fromEntries(secretsOf(first).map(([name]) => [`${name}-file`, `${work}/${name}`])),
    // k3s refuses to reset a server that is told to join another.
    server: textOf(setup.config.server) === undefined ? undefined : '',
    // It would take the path for the name of an object in the bucket.
    'etcd-s3': isOn(setup.config['etcd-s3']) ? false : undefined,
    // Only k3s's output distinguishes a finished reset from an interrupted one, and a log file may hold an earlier
    // reset's output.
    ...(textOf(setup.config.log) !== undefined && { alsologtostderr: true }),
  };
  const flags = Object.entries(options).flatMap(([name, value]) => listOf(value).map((text) => `--${name}=${text}`));
  return { argv: ['k3s', 'server', '--cluster-reset', `--cluster-reset-restore-path=${snapshot}`, ...flags] };
}

/**
 * This stays after the restore, because k3s can start only with the token of its data. A token file overrides a token.
 */
export function keepToken(first: K3sServer): Command[] {
  if (!first.changesToken) return [];
  const { work, keptToken, tokenDropIn } = pathsOn(first);
  const text = JSON.stringify({ 'token-file': keptToken });
  return [
    { argv: ['cp', `${work}/token`, keptToken] },
    { argv: ['chmod', '600', keptToken] },
    { argv: ['mkdir', '-p', `${first.setup.configFile}.d`] },
    { argv: ['tee', tokenDropIn], input: { description: text, text: `${text}\n` } },
    { argv: ['sync'] },
  ];
}

/** k3s's finalizer would try for ever to remove the only etcd member, unless the Node says that this has been done. */
export function removeStaleNode(server: K3sServer): Command[] {
  const name = nodeNameOf(server);
  return [
    {
      argv: ['k3s', 'kubectl', 'annotate', 'node', name, '--overwrite', `etcd.k3s.cattle.io/removed-node-name=${name}`],
    },
    { argv: ['k3s', 'kubectl', 'delete', 'node', name, '--ignore-not-found', '--wait=false'] },
  ];
}

export function restart({ setup }: K3sServer): Command[] {
  return restartUnit(setup.unit);
}

export function nodeNameOf({ name, setup }: K3sServer): string {
  return (textOf(setup.config['node-name']) ?? name).toLowerCase();
}

/** The server that has taken the place of a lost one, if it is the cluster's only one. */
export function rebuiltOf({ first, peers, apiOnly }: Roles): K3sServer[] {
  return first.rebuiltAs !== undefined && peers.length + apiOnly.length === 0 ? [first] : [];
}

/** Left to its own config, a peer with no data would found a second cluster, or wait for another peer that waits for it. */
export function pointAt(first: K3sServer, peer: K3sServer): Command[] {
  const { work, dropIn } = pathsOn(peer);
  const options = { server: joinUrl(first), 'cluster-init': false, 'token-file': `${work}/token` };
  const text = JSON.stringify(options);
  return [
    { argv: ['mkdir', '-p', `${peer.setup.configFile}.d`] },
    { argv: ['tee', dropIn], input: { description: text, text: `${text}\n` } },
    { argv: ['sync'] },
  ];
}

/** Uses the name that k3s gives to data that it replaces. The peer's own snapshots are next to it, and stay. */
export function setAside(peer: K3sServer, seconds: number): Command[] {
  const { etcd } = pathsOn(peer);
  return [{ argv: ['mv', '-T', etcd, `${etcd}-old-${seconds}`] }];
}

/** The drop-in goes first, since it names a file in the directory. */
export function cleanUp(server: K3sServer): Command[] {
  const { work, dropIn } = pathsOn(server);
  return [{ argv: ['rm', '-rf', dropIn, work] }];
}

/** All of them, in the order that they run. A rebuilt server's Node is left alone if it turns out to have no server id. */
export function everyCommand(
  { first, peers, apiOnly }: Roles,
  file: string,
  seconds: number,
  workers: readonly Worker[] = [],
): (Command & { server: string })[] {
  const members = [first, ...peers];
  const on = (
    servers: readonly K3sServer[],
    commands: (server: K3sServer) => Command[],
  ): (Command & { server: string })[] =>
    servers.flatMap((server) => commands(server).map((command) => ({ ...command, server: server.name })));
  return [
    ...on(members, stageSecrets),
    ...on([first], (server) => [...stageSnapshot(server, file), ...noteOldData(server, '')]),
    ...on([...apiOnly, ...peers, first], stop),
    ...on([first], (server) => [...prepareReset(server), reset(server), ...keepToken(server)]),
    ...on(peers, (peer) => [...pointAt(first, peer), ...setAside(peer, seconds)]),
    ...on([...members, ...apiOnly], start),
    ...on(rebuiltOf({ first, peers, apiOnly }), (server) => [...removeStaleNode(server), ...restart(server)]),
    ...on([...peers, first], cleanUp),
    ...workers
      .filter(({ server }) => server.status !== 'off')
      .flatMap(({ server, unit }) => restartUnit(unit).map((command) => ({ ...command, server: server.name }))),
  ];
}

function secretsOf({ secrets }: K3sServer): [name: string, text: string][] {
  return [...secrets].filter(([name]) => SECRETS.includes(name));
}

function joinUrl({ setup, address }: K3sServer): string {
  const host = listOf(setup.config['node-ip'])[0]?.split(',')[0] ?? address;
  return `https://${host.includes(':') ? `[${host}]` : host}:${textOf(setup.config['https-listen-port']) ?? '6443'}`;
}
