import type { SavedPlan } from '../../../clients/terraform/terraform.js';
import type { Hetzner } from '../../../clients/hetzner/hetzner.js';
import type { HetznerServer } from '../../../model/hetzner/objects.js';
import type { Baseline } from '../../../model/kube/baseline.js';
import { healthBaseline } from '../../../model/rules/take-baseline.js';
import type { DrainScope } from '../../../model/kube/eviction.js';
import type { ClusterView } from '../../../model/kube/view.js';
import type { Marker, Sizes } from '../../../model/stored/marker.js';
import type { Guest } from '../../guests.js';
import type { HealthWatch } from '../../health-gate.js';
import type { Lock } from '../../exclusion/lock.js';
import { MarkedNode, sizesOf } from '../../marking.js';
import type { OneServer } from '../../power.js';
import type { Session } from '../../engine/session.js';
import type { Job, Request } from './jobs.js';
import type { ApiRoute } from './steps/api-route.js';
import type { Survey } from './survey.js';

/** What all turns of one command share. */
export interface Run {
  readonly session: Session;
  readonly lock: Lock;
  readonly survey: Survey;
  readonly request: Request;
  readonly command: Marker['command'];
  /** How healthy the cluster was before the first cordon, be that an earlier run's. */
  baseline: Baseline;
  snapshotTaken: boolean;
  /** For `abort`: a node that matches its server goes back into service, whatever else was hoped for. */
  readonly givesUp?: boolean;
}

export function startRun(
  session: Session,
  lock: Lock,
  survey: Survey,
  request: Request,
  command: Marker['command'],
): Run {
  const baseline = survey.nodes.find(({ marker }) => marker)?.marker?.baseline ?? healthBaseline(survey.view);
  return { session, lock, survey, request, command, baseline, snapshotTaken: false };
}

/** One node's turn: what its steps have seen and done so far. What a rerun needs of that is in the marker. */
export class Turn extends MarkedNode implements OneServer, HealthWatch {
  readonly session: Session;
  readonly hetzner: Hetzner;
  readonly name: string;
  readonly nodeName: string;
  readonly serverId: number;
  readonly baseline: Baseline;
  readonly requiredNodes: readonly string[];
  readonly scope: DrainScope;
  readonly before: Sizes;

  /** These three are as last read. */
  server: HetznerServer;
  guest: Guest | undefined;
  view: ClusterView;

  /** cluster.yaml as it was, if this turn has edited it. */
  textBeforeEdit?: string;
  snapshotTaken = false;
  saved?: SavedPlan;
  failedApplies = 0;
  sawStalePlan = false;
  /** Through another control plane, and to this one. */
  route?: ApiRoute;
  ownRoute?: ApiRoute;
  grewStorage = false;
  staleSince?: number;
  firstHeartbeat?: string;
  /** By `performance.now()`, for what this process saw happen. */
  readonly times: { cordoned?: number; shutdown?: number; off?: number; apiBack?: number; uncordoned?: number } = {};

  constructor(
    readonly run: Run,
    readonly job: Job,
  ) {
    const { session, survey, baseline } = run;
    const { name, nodeName, node, server, marker } = job.target;
    super(session.kubectl, node);
    this.session = session;
    this.hetzner = session.hetzner;
    this.name = name;
    this.nodeName = nodeName;
    this.serverId = server.id;
    this.baseline = baseline;
    this.requiredNodes = survey.nodes.map((managed) => managed.nodeName);
    this.scope = { podSelector: session.settings.drain.podSelector, baseline };
    this.server = server;
    this.guest = survey.guests.answered.get(name);
    this.view = survey.view;
    this.before = marker?.before ?? sizesOf(server, node, this.guest?.facts);
  }

  get type(): string {
    return this.server.server_type.name;
  }

  get isControlPlane(): boolean {
    return this.job.target.role === 'control-plane';
  }

  announce(position: number, of: number): void {
    const { name: node, before, marker } = this;
    const cordonedSince = marker?.cordonIsOurs ? marker.since : undefined;
    this.session.emit({ type: 'node-started', node, position, of, before, cordonedSince });
  }

  async readServer(): Promise<HetznerServer> {
    return (this.server = await this.hetzner.server(this.serverId));
  }

  /** Goes back to the kubeconfig's own address. */
  closeRoutes(): void {
    this.kubectl.routeThrough(undefined);
    for (const route of [this.route, this.ownRoute]) route?.close();
  }
}
