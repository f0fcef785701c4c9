import type { SavedPlan } from '../../../clients/terraform/terraform.js';
import { type Plan, type PlannedServer, plannedServers, readPlan } from '../../../inspector/index.js';
import { type ClusterNode, clusterNodes, nodeId } from '../../../model/cluster/nodes.js';
import { UsageError } from '../../../model/util/errors.js';
import type { HetznerType } from '../../../model/hetzner/objects.js';
import type { Role } from '../../../model/kube/objects.js';
import { type Marker, markerOf } from '../../../model/stored/marker.js';
import { didYouMean } from '../../../model/util/suggest.js';
import { type Guests, readGuests } from '../../guests.js';
import { type Inventory, type ManagedNode, takeInventory } from '../../inventory.js';
import { ask, type Session } from '../../engine/session.js';
import { type LastResize, readHistory } from './history.js';

export interface SurveyedNode extends ManagedNode {
  readonly address: string;
  /** `POOL/KEY`, where the configuration reveals it. */
  readonly poolKey: string | undefined;
  /** Its entry in cluster.yaml, through which we can edit its type. */
  readonly declared: ClusterNode | undefined;
  readonly planned: PlannedServer | undefined;
  /** The type that the configuration asks for. */
  readonly configured: string;
  readonly marker: Marker | undefined;
  readonly lastResize: LastResize | undefined;
}

/** All five sources, read once. It changes nothing. */
export interface Survey extends Inventory {
  readonly nodes: readonly SurveyedNode[];
  /** Untargeted: all that is pending. It is the work list, and is never applied. */
  readonly plan: Plan;
  readonly guests: Guests;
  readonly types: readonly HetznerType[];
  readonly currency: string;
}

export interface Selection {
  /** Servers' or Nodes' names, `POOL/KEY`s and pools. None means all. */
  readonly names: readonly string[];
  readonly role?: Role;
}

interface Reading extends Inventory, Pick<Survey, 'guests' | 'types' | 'currency'> {
  readonly history: ReadonlyMap<number, LastResize>;
}

/**
 * Reads the rest while Terraform plans. That reading is thrown away at any sign of somebody at work: the apply of a
 * killed run may have been changing it, and only a plan that got the state lock shows that such an apply is over.
 */
export async function takeSurvey(session: Session): Promise<Survey> {
  const terraform = await session.project.terraform();
  let attempts = 0;
  const makePlan = (): Promise<SavedPlan> => {
    attempts++;
    return terraform.plan();
  };
  const [planned, early] = await Promise.allSettled([
    ask(session, 'plan', makePlan, 'plan'),
    readTheRest(withOneTry(session)),
  ]);
  if (planned.status === 'rejected') throw planned.reason;
  const holds = attempts === 1 && early.status === 'fulfilled' && early.value.nodes.every(isAtRest);
  return joinSurvey(session, planned.value.plan, holds ? early.value : await readTheRest(session));
}

/** For bringing a node back, which must work also when the configuration does not. Nothing is pending in it. */
export async function surveyWithoutPlan(session: Session): Promise<Survey> {
  const nothing = readPlan(Buffer.from('{"format_version":"1.2","planned_values":{}}'));
  return joinSurvey(session, nothing, await readTheRest(session));
}

async function readTheRest(session: Session): Promise<Reading> {
  const { hetzner, kubectl } = session;
  const inventory = await takeInventory(session);
  const [types, currency, history, guests] = await ask(session, 'read types and guests', () =>
    Promise.all([
      hetzner.serverTypes(),
      hetzner.currency(),
      readHistory(kubectl),
      readGuests(session, inventory.nodes),
    ]),
  );
  return { ...inventory, types, currency, history, guests };
}

/** Neither waits nor reports steps: whatever goes wrong is met again, and reported, by the second reading. */
function withOneTry(session: Session): Session {
  const { settings } = session;
  return {
    ...session,
    settings: { ...settings, timeouts: { ...settings.timeouts, answer: 0 } },
    emit: () => undefined,
  };
}

function isAtRest({ node, server }: ManagedNode): boolean {
  return markerOf(node) === undefined && server.status === 'running' && !server.locked;
}

function joinSurvey({ project }: Session, plan: Plan, { history, ...reading }: Reading): Survey {
  const plannedById = new Map(plannedServers(plan).map((server) => [server.id, server]));
  const declaredNodes = project.clusterFile ? clusterNodes(project.clusterFile.config) : [];
  const declaredByAddress = new Map(declaredNodes.map((node) => [node.address, node]));
  const nodes = reading.nodes.map((managed): SurveyedNode => {
    const planned = plannedById.get(managed.server.id);
    const address = planned?.address ?? managed.inState.address;
    const declared = declaredByAddress.get(address);
    return {
      ...managed,
      address,
      poolKey: declared ? nodeId(declared) : planned?.poolKey,
      declared,
      planned,
      configured: planned?.typeAfter?.toLowerCase() ?? managed.server.server_type.name,
      marker: markerOf(managed.node),
      lastResize: history.get(managed.server.id),
    };
  });
  return { ...reading, nodes, plan };
}

export function selectNodes(nodes: readonly SurveyedNode[], { names, role }: Selection): SurveyedNode[] {
  const known = [...new Set(nodes.flatMap(namesOf))];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new UsageError(`There is no node or pool "${unknown}". Nothing was changed.${didYouMean(unknown, known)}`);
  }
  const selected = nodes.filter(
    (node) =>
      (names.length === 0 || namesOf(node).some((name) => names.includes(name))) && (role ?? node.role) === node.role,
  );
  if (selected.length === 0) throw new UsageError(`None of those nodes is a ${String(role)}. Nothing was changed.`);
  return selected;
}

function namesOf({ name, nodeName, poolKey }: SurveyedNode): string[] {
  return [name, nodeName, poolKey, poolKey?.split('/')[0]].filter((known) => known !== undefined);
}
