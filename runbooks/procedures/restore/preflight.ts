import { type Concern, refusal } from '../../../model/consent/concern.js';
import { textOf } from '../../../model/guest/k3s-options.js';
import { listed } from '../../../model/util/text.js';
import { formatBytes } from '../../../model/util/quantity.js';
import { authorityOf, tokenHash } from '../../../model/stored/snapshot.js';
import { hostIn } from '../../../model/util/url.js';
import { rebuiltOf, type Roles } from './commands.js';
import { pathsOn } from './paths.js';
import type { K3sServer } from './servers.js';
import type { Source } from './source.js';

/**
 * Room is needed for the upload, the restored data, and the copy that k3s makes to defragment the data and again when
 * it starts.
 */
const COPIES = 3;
/** etcd's two write-ahead logs, which are in that last copy too. */
const LOG_BYTES = 2 * 128 * 2 ** 20;

/** Any member can go first. But a `--server` in a peer's unit cannot be overridden, so its target must go first. */
export function assignRoles(servers: readonly K3sServer[]): Roles | undefined {
  const members = servers.filter(({ setup }) => setup.datastore === 'etcd');
  const first =
    members.find((member) => members.some((peer) => peer !== member && isBoundTo(peer, member))) ?? members[0];
  if (!first) return undefined;
  const apiOnly = servers.filter((server) => !members.includes(server));
  return { first, peers: members.filter((member) => member !== first), apiOnly };
}

/** A server with no token of its own has only the one that was saved with the snapshot. */
export function withSavedToken(server: K3sServer, { token }: Source): K3sServer {
  if (token === undefined || server.secrets.has('token')) return server;
  return { ...server, secrets: new Map(server.secrets).set('token', token) };
}

/** A lone server that was rebuilt with another token takes the one that was saved with the snapshot, where it can. */
export function withSnapshotsToken(server: K3sServer, { token, tokenHashes }: Source): K3sServer {
  if (token === undefined || tokenHash(token) === tokenHash(server.secrets.get('token') ?? token)) return server;
  if (tokenHashes.length > 0 && !tokenHashes.includes(tokenHash(token))) return server;
  if (keepsItsToken(server)) return server;
  return { ...server, changesToken: true, secrets: new Map(server.secrets).set('token', token) };
}

/**
 * A drop-in cannot override the unit. And an agent token has probably changed too, and the old one is not saved with a
 * snapshot.
 */
function keepsItsToken({ setup, secrets }: K3sServer): boolean {
  const hasAgentToken = secrets.has('agent-token') || textOf(setup.config['agent-token-file']) !== undefined;
  return hasAgentToken || setup.flags['token-file'] !== undefined;
}

export function noControlPlane(lost: readonly string[]): Concern {
  const gone = lost.length > 0 ? `: Hetzner no longer has ${listed(lost)}` : '';
  return refusal(
    'no-control-plane',
    `No control plane was found among the servers of the Terraform state${gone}`,
    'Have Terraform build it again under its old name and with its old token, wait until k3s is installed there, and run this again.',
  );
}

export function noEtcd(servers: readonly K3sServer[]): Concern {
  const sqlite = servers.find(({ setup }) => setup.datastore === 'sqlite');
  if (sqlite)
    return refusal(
      'no-etcd',
      `${sqlite.name} keeps the cluster in SQLite, not etcd`,
      'docs/snapshots.md says how to put its copy back.',
    );
  return refusal(
    'no-etcd',
    "No server that answers runs k3s's embedded etcd",
    'An external datastore is restored with its own tools.',
  );
}

/** Everything that would fail after k3s has been stopped, as far as it can be known in advance. */
export function restoreConcerns(roles: Roles, source: Source, firstFreeBytes: number): Concern[] {
  const { first, peers } = roles;
  const rebuilt = rebuiltOf(roles);
  const concerns = [
    ...tokenConcerns([first, ...peers], source, rebuilt.length > 0),
    ...rebuilt.flatMap(rebuiltConcerns),
  ];
  const neededBytes = COPIES * source.bytes + LOG_BYTES;
  if (firstFreeBytes < neededBytes) {
    const message = `${first.name} has ${formatBytes(firstFreeBytes)} free under ${first.setup.dataDir}, and the restore needs ${formatBytes(neededBytes)}`;
    concerns.push(refusal('no-room-for-restore', message, 'Delete old snapshots or unused images there.'));
  }
  for (const peer of peers) {
    const target = peers.find((other) => isBoundTo(peer, other));
    if (!target) continue;
    const message = `The unit of ${peer.name} has --server pointing at ${target.name}, but it has to join ${first.name}`;
    concerns.push(
      refusal('cannot-rejoin', message, `Move that option from ${peer.setup.unit}.service to config.yaml.`),
    );
  }
  return concerns;
}

function rebuiltConcerns(server: K3sServer): Concern[] {
  const { name, changesToken } = server;
  const rebuilt = `${name} was built after the snapshot, and gets the old cluster's certificates: your kubeconfig must be the old one, with an address that leads to this server. Labels and taints that were put on its Node by hand may be lost`;
  const token = `${name} has a different token from the snapshot, and ${pathsOn(server).tokenDropIn} will override it. Give Terraform the snapshot's token before it builds another node`;
  return [
    { rule: 'rebuilt-server', severity: 'warning', message: rebuilt },
    ...(changesToken ? [{ rule: 'token-replaced', severity: 'warning', message: token } as const] : []),
  ];
}

function tokenConcerns(members: readonly K3sServer[], source: Source, isRebuilt: boolean): Concern[] {
  const wanted =
    source.tokenHashes.length > 0 || source.token === undefined ? source.tokenHashes : [tokenHash(source.token)];
  const hashes = new Map(
    members.flatMap(({ name, secrets }) =>
      [secrets.get('token') ?? []].flat().map((token) => [name, tokenHash(token)]),
    ),
  );
  const named = (servers: readonly K3sServer[]): string => servers.map(({ name }) => name).join(', ');

  const tokenless = members.filter(({ name }) => !hashes.has(name));
  if (tokenless.length > 0) {
    const remedy = "Set `token:` in /etc/rancher/k3s/config.yaml there, from the snapshot's .token file.";
    return [refusal('no-token', `There is no server token on ${named(tokenless)}`, remedy)];
  }
  const wrong = members.filter(({ name }) => wanted.length > 0 && !wanted.includes(hashes.get(name) ?? ''));
  if (wrong.length > 0) {
    const message = `${source.name} is encrypted with a different token from the one on ${named(wrong)}: it is from another cluster, or from before a token rotation`;
    return [
      refusal(
        'wrong-token',
        message,
        isRebuilt
          ? "Build the server again with the old token, which ends the snapshot's .token file, and with the old agent token if it had one."
          : 'If it is the right snapshot, give k3s the token of that time on each server first.',
      ),
    ];
  }
  if (new Set(hashes.values()).size > 1) {
    const message = `${named(members)} do not all have the same token, so they are not one cluster`;
    return [refusal('several-clusters', message, 'Leave out the others with --without.')];
  }

  const authorities = new Set(
    [source.token, ...members.map(({ tokenOnDisk }) => tokenOnDisk)].flatMap((token) => authorityOf(token) ?? []),
  );
  // A reset replaces the certificates of the server that it runs on, and of no other.
  if (authorities.size > 1 && !isRebuilt) {
    const message = `${source.name} and ${named(members)} do not all have the same certificate authority: it is another cluster with the same token, or a rebuilt one`;
    return [
      refusal(
        'other-authority',
        message,
        "A rebuilt server is accepted if it is the only control plane and the snapshot still has the name that k3s gave it, with that server's name in it. Otherwise restore by hand, as k3s's manual describes for new hosts.",
      ),
    ];
  }
  if (wanted.length > 0) return [];
  return [
    {
      rule: 'token-unchecked',
      severity: 'warning',
      message: `Nothing shows which token ${source.name} needs; a wrong one fails only after k3s has been stopped`,
    },
  ];
}

function isBoundTo(peer: K3sServer, target: K3sServer): boolean {
  const url = textOf(peer.setup.flags.server) ?? '';
  const host = URL.canParse(url) ? hostIn(url) : undefined;
  return host !== undefined && [target.name, ...target.setup.addresses].includes(host);
}
