import type { Concern } from '../consent/concern.js';
import { Failure, UsageError } from '../util/errors.js';
import {
  findServerType,
  isDownsize,
  SERVER_TYPES,
  type ServerType,
  typeChangeObstacles,
} from '../hetzner/server-types.js';
import { didYouMean } from '../util/suggest.js';
import { CLUSTER_FILE, type ClusterConfig, parseCluster } from './config.js';
import { type EditTarget, expandPool, setServerType } from './edit.js';
import { type ClusterNode, clusterNodes, nodeId } from './nodes.js';
import { ineffectiveEdits } from './overrides.js';

export interface TypeChange {
  readonly node: string;
  readonly from: string;
  readonly to: string;
  readonly keepDisk: boolean;
  /** The server's disk, where Hetzner was asked. */
  readonly diskGb?: number;
}

/** What an edit would mean. */
export interface Summary {
  /** One line, fit for a commit's subject. */
  readonly title: string;
  readonly changes: readonly TypeChange[];
  /** Warnings and notes. What must be refused is thrown. */
  readonly concerns: readonly Concern[];
}

/** An edit of cluster.yaml that is not saved yet. */
export interface Proposal extends Summary {
  readonly text: string;
}

/** Uses only the file and the offline catalog. `plan` checks whatever needs the real server. */
export function proposeType(text: string, target: EditTarget, typeName: string): Proposal {
  const type = knownType(typeName);
  const original = parseCluster(text);
  const edited = setServerType(text, target, type.name, original);
  const config = parseCluster(edited);
  const members = (of: ClusterConfig): ClusterNode[] =>
    clusterNodes(of).filter(({ pool, key }) => pool === target.pool && key === (target.key ?? key));
  const before = members(original);
  const left = members(config).filter(({ serverType }) => serverType !== type.name);
  const leftNames = new Set(left.map(({ name }) => name));
  const changes = before
    .filter(({ name, serverType }) => serverType !== type.name && !leftNames.has(name))
    .map(({ name, serverType, keepDisk }) => ({ node: name, from: serverType, to: type.name, keepDisk }));

  const ineffective = ineffectiveEdits(config).find(({ pool }) => pool === target.pool);
  if (ineffective && target.key === undefined) {
    throw new Failure(`Nothing was changed: ${ineffective.message}. ${ineffective.remedy ?? ''}`);
  }
  const subject = target.key === undefined ? `pool ${target.pool}` : (before[0]?.name ?? target.pool);
  return {
    title: changes.length > 0 ? `Resize ${subject} to ${type.name}` : `Set the type of ${subject} to ${type.name}`,
    text: edited,
    changes,
    concerns: [
      ...spelling(typeName, type),
      ...[...new Set(changes.map(({ from }) => from))].flatMap((from) => judge(findServerType(from), type)),
      ...left.map(keepsOwnType),
    ],
  };
}

export function proposeExpansion(text: string, pool: string): Proposal {
  return { title: `List the nodes of pool ${pool}`, text: expandPool(text, pool), changes: [], concerns: [] };
}

function knownType(name: string): ServerType {
  const type = findServerType(name);
  if (type) return type;
  const names = SERVER_TYPES.map((known) => known.name);
  throw new UsageError(
    `"${name}" is not a server type that this version knows.${didYouMean(name, names)} ` +
      `If Hetzner has added it since, write it into ${CLUSTER_FILE} yourself: "plan" checks it against the API.`,
  );
}

function spelling(typed: string, { name }: ServerType): Concern[] {
  const message = `${typed} is written as ${name}: in capitals, every plan would resize the server again`;
  return typed === name ? [] : [{ rule: 'type-spelling', severity: 'note', message }];
}

function judge(from: ServerType | undefined, to: ServerType): Concern[] {
  if (!from) return [];
  const [obstacle] = typeChangeObstacles({ architecture: from.architecture }, to);
  if (obstacle) throw new Failure(`Nothing was changed: ${obstacle.message}. ${obstacle.remedy ?? ''}`);

  const concerns: Concern[] = [];
  // Only a warning: the disk may have been kept, or the edit that this one undoes may never have been applied.
  if (to.diskGb < from.diskGb) {
    const message = `${to.name} has ${to.diskGb} GB of disk, and a disk never shrinks: Hetzner refuses a server that has the ${from.diskGb} GB of ${from.name}`;
    concerns.push({ rule: 'disk-too-small', severity: 'warning', message, remedy: '"plan" checks the real disk.' });
  }
  if (isDownsize(from, to)) {
    const message = `${to.name} has fewer cores or less memory than ${from.name}`;
    concerns.push({ rule: 'downsize', severity: 'warning', message, remedy: '"apply" will need --accept downsize.' });
  }
  return concerns;
}

function keepsOwnType(node: ClusterNode): Concern {
  return {
    rule: 'pool-type-overridden',
    severity: 'warning',
    message: `${node.name} stays ${node.serverType}, because its key has a serverType of its own`,
    remedy: `To resize it too: k3s-rescale set ${nodeId(node)} TYPE.`,
  };
}
