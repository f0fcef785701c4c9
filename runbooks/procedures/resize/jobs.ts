import type { Risk } from '../../../model/consent/concern.js';
import { describeMarker, type Marker } from '../../../model/stored/marker.js';
import type { PlannedNode } from '../../engine/events.js';
import type { Job, Request, Work } from '../../engine/procedure.js';
import type { Fleet, ManagedNode, TypeGoal } from '../../fleet/fleet.js';
import { mismatchesOf, needsCordon } from '../../fleet/mismatches.js';
import { selectNodes } from '../../fleet/select.js';
import { chooseTypes } from './choose-types.js';
import type { HclEditor } from './hcl-editor.js';

/** Only a `power-cycle` changes the server's type. In any other job, the goal is the type that the server has. */
export interface ResizeJob extends Job {
  readonly goal: TypeGoal;
  /** The kind of work and the reasons for it, as shown to the operator. */
  readonly work: Extract<PlannedNode['work'], 'resize' | 'resume' | 'mend'>;
  readonly reasons: readonly string[];
  /** Shared by the run's jobs, if it may edit the operator's own Terraform files. */
  readonly editor?: HclEditor;
}

/** The work list: what an earlier run left comes first, then the repairs, then the resizes. */
export function planJobs(fleet: Fleet, request: Request, accepted: readonly Risk[]): ResizeJob[] {
  const selected = new Set(selectNodes(fleet, request));
  const { typeOf } = chooseTypes(fleet, [...selected], request.to ?? []);
  // All nodes of an interrupted wave return to service before any of them goes out again.
  const wasWave = fleet.nodes.filter(({ marker, role }) => marker?.command === 'apply' && role === 'worker').length > 1;
  const jobs = fleet.nodes.flatMap((target): ResizeJob[] => {
    const { marker, server, node } = target;
    const asked = typeOf.get(target);
    if (marker ? !isOursToResume(target, marker, asked) : !selected.has(target)) return [];
    const to = asked ?? (marker ? resumedType(target, marker, accepted) : target.configured);
    const goal = goalFor(fleet, target, to);
    const mismatches = mismatchesOf(target, fleet.guests.answered.get(target.name)?.facts);
    const reasons = mismatches.map(({ message }) => message);
    const resumed = marker && { work: 'resume' as const, resumes: true, reasons: [describeMarker(marker)] };

    if (to === server.server_type.name) {
      if (resumed) return [{ target, goal, outage: 'return', ...resumed }];
      if (goal.needsEdit) reasons.push(`the configuration says ${target.configured} and the server is ${to}`);
      const outage = server.status === 'off' ? 'return' : mismatches.some(needsCordon) ? 'restart' : 'none';
      return reasons.length > 0 ? [{ target, goal, outage, work: 'mend', reasons }] : [];
    }
    const keepDisk = goal.keepDisk || request.keepDisk === true;
    const resize: ResizeJob = {
      target,
      goal: { ...goal, keepDisk },
      outage: 'power-cycle',
      work: 'resize',
      reasons: [],
    };
    // A cordon needs a Node, and a drain needs a running server. A node that lacks either is brought back first.
    const isReadyForIt =
      server.status === 'off' ? marker?.shutdownAsked && node?.spec.unschedulable : node !== undefined;
    if (isReadyForIt && !(marker && wasWave)) return [{ ...resize, ...resumed }];
    return [
      { ...jobAsItIs(fleet, target), ...(resumed ?? { work: 'mend', reasons }) },
      { ...resize, target: { ...target, marker: undefined } },
    ];
  });
  const rank = ({ work, target }: ResizeJob): number => {
    if (work === 'resize') return 3;
    if (target.marker) return 0;
    return target.server.status === 'off' ? 1 : 2;
  };
  return jobs.sort((a, b) => rank(a) - rank(b));
}

/** Brings a node back into service at whatever type its server has, and edits nothing. */
export function jobAsItIs(fleet: Fleet, target: ManagedNode): ResizeJob {
  const goal = { ...goalFor(fleet, target, target.server.server_type.name), needsEdit: false };
  return { target, goal, outage: 'return', work: 'resume', resumes: target.marker !== undefined, reasons: [] };
}

/** Somebody's deploy is about to resize a prepared node, and would cut its power if we had started it. */
function isOursToResume({ configured }: ManagedNode, { command, to }: Marker, asked: string | undefined): boolean {
  return command === 'apply' || (command === 'prepare' && (asked ?? configured) === to.type);
}

function goalFor({ types }: Fleet, { server, planned, configured }: ManagedNode, to: string): TypeGoal {
  const current = server.server_type;
  return {
    to,
    toType: to === current.name ? current : types.find(({ name }) => name === to),
    keepDisk: planned?.keepDiskAfter ?? false,
    needsEdit: to !== configured,
  };
}

/** A configuration that still has the old type is an outdated checkout, not a request to undo the resize. */
function resumedType({ configured, server, declared }: ManagedNode, marker: Marker, accepted: readonly Risk[]): string {
  if (configured !== marker.before.type || accepted.includes('undo-resize')) return configured;
  const live = server.server_type.name;
  return live === marker.before.type && declared ? marker.to.type : live;
}

/** The cast is safe, because the engine gives a procedure only its own jobs. */
export function jobOf({ job }: Work): ResizeJob {
  return job as ResizeJob;
}
