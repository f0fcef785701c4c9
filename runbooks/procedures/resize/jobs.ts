import type { Plan } from '../../../inspector/index.js';
import { setServerType } from '../../../model/cluster/edit.js';
import type { Risk } from '../../../model/consent/concern.js';
import type { HetznerType } from '../../../model/hetzner/objects.js';
import type { Marker } from '../../../model/stored/marker.js';
import type { PlannedNode } from '../../engine/events.js';
import { lagsOf, needsCordon } from './lags.js';
import { type Selection, selectNodes, type Survey, type SurveyedNode } from './survey.js';

/** What the operator asked for. */
export interface Request extends Selection {
  /** In lower case. Without it, each node's type is the configuration's. */
  readonly to?: string;
  readonly maxNodes?: number;
  /** The plan that a reviewer saw. */
  readonly reviewed?: Plan;
  /** Server attributes that may change together with the type. */
  readonly allowAttributes?: readonly string[];
}

/** One node's turn. */
export interface Job {
  readonly target: SurveyedNode;
  readonly work: PlannedNode['work'];
  readonly reasons: readonly string[];
  readonly to: string;
  /** Undefined for a type that Hetzner does not list. */
  readonly toType: HetznerType | undefined;
  readonly keepDisk: boolean;
  readonly changesType: boolean;
  /** The configuration has yet to ask for `to`. */
  readonly needsEdit: boolean;
  /** False when only the state or a label is mended, which disturbs no pod. */
  readonly disrupts: boolean;
}

/** The work list: what an earlier run left comes first, then what is to be mended, then the resizes. */
export function planJobs(survey: Survey, request: Request, accepted: readonly Risk[]): Job[] {
  const selected = new Set(selectNodes(survey.nodes, request));
  const jobs = survey.nodes.flatMap((target): Job[] => {
    const { marker, server } = target;
    const asked = selected.has(target) ? request.to : undefined;
    if (marker?.command === 'kubelet apply' || (!marker && !selected.has(target))) return [];
    // Somebody's deploy is about to resize a prepared node, and would cut its power if we had started it.
    if (marker?.command === 'prepare' && (asked ?? target.configured) !== marker.to.type) return [];
    const to = asked ?? (marker ? resumedType(target, marker, accepted) : target.configured);
    const job = jobFor(survey, target, to);
    const lags = lagsOf(target, survey.guests.answered.get(target.name)?.facts);
    const reasons = lags.map(({ message }) => message);
    if (!marker && !job.changesType) {
      if (job.needsEdit) reasons.push(`the configuration says ${target.configured} and the server is ${to}`);
      return reasons.length > 0 ? [{ ...job, work: 'mend', reasons, disrupts: lags.some(needsCordon) }] : [];
    }
    // Pods cannot be evicted from a server that is off, so one that we did not drain is started first.
    const mustStart = job.changesType && server.status === 'off' && !marker?.shutdownAsked;
    if (mustStart) return [{ ...jobAsItIs(survey, target), work: 'mend', reasons }, job];
    return [marker ? { ...job, work: 'resume', reasons: [describeMarker(marker)] } : job];
  });
  const rank = ({ work, target }: Job): number => {
    if (work === 'resize') return 3;
    if (target.marker) return 0;
    return target.server.status === 'off' ? 1 : 2;
  };
  return jobs.sort((a, b) => rank(a) - rank(b));
}

/** Brings a node back into service at whatever type its server has, and edits nothing. */
export function jobAsItIs(survey: Pick<Survey, 'types'>, target: SurveyedNode): Job {
  return { ...jobFor(survey, target, target.server.server_type.name), work: 'resume', needsEdit: false };
}

/** Starting a server, or finishing with a node that an earlier run left, takes no further node out of service. */
export function beginsOutage({ disrupts, changesType, target }: Job): boolean {
  return disrupts && !target.marker && (changesType || target.server.status === 'running');
}

export function diskAfter({ target: { server }, toType, keepDisk, changesType }: Job): number {
  return changesType && !keepDisk ? Math.max(toType?.disk ?? 0, server.primary_disk_size) : server.primary_disk_size;
}

export function withEdit(text: string, { target, to, needsEdit }: Job): string {
  return needsEdit && target.declared ? setServerType(text, target.declared, to) : text;
}

export function describeMarker({ command, by, since, before, to }: Marker): string {
  return `"${command}" by ${by} at ${since} did not finish${command === 'kubelet apply' ? '' : ` (${before.type} to ${to.type})`}`;
}

function jobFor({ types }: Pick<Survey, 'types'>, target: SurveyedNode, to: string): Job {
  const current = target.server.server_type;
  return {
    target,
    work: 'resize',
    reasons: [],
    to,
    toType: to === current.name ? current : types.find(({ name }) => name === to),
    keepDisk: target.planned?.keepDiskAfter ?? false,
    changesType: to !== current.name,
    needsEdit: to !== target.configured,
    disrupts: true,
  };
}

/** A configuration that still has the old type is a checkout that never saw the resize, not a wish to undo it. */
function resumedType(
  { configured, server, declared }: SurveyedNode,
  marker: Marker,
  accepted: readonly Risk[],
): string {
  if (configured !== marker.before.type || accepted.includes('undo-resize')) return configured;
  const live = server.server_type.name;
  return live === marker.before.type && declared ? marker.to.type : live;
}
