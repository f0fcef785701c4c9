import type { Concern } from '../../model/consent/concern.js';
import { isReady } from '../../model/kube/objects.js';
import type { Job, Request } from '../engine/procedure.js';
import type { Session } from '../engine/session.js';
import type { Fleet, TypeGoal } from '../fleet/fleet.js';

/** `plan` is before anything is changed, for the whole run. `turn` is just before one node's cordon, for that node. */
export type Moment = 'plan' | 'turn';

/** The jobs that take nodes out of service, in order. */
export type Outage = readonly Job[];

export interface Subject {
  readonly session: Session;
  readonly request: Request;
  readonly fleet: Fleet;
  readonly outage: Outage;
}

/** A preflight check. It only reads. */
export interface Check {
  readonly at: readonly Moment[];
  readonly run: (subject: Subject, moment: Moment) => readonly Concern[] | Promise<readonly Concern[]>;
}

/** The jobs that stop a server or its k3s. Starting a server, or finishing with one, takes no further node down. */
export function takenDown(outage: Outage): Job[] {
  return outage.filter((job) => job.outage === 'power-cycle' || job.outage === 'restart');
}

export function powerCycled(outage: Outage): Job[] {
  return outage.filter((job) => job.outage === 'power-cycle');
}

/** The jobs that change a server's type. */
export function resized(outage: Outage): (Job & { readonly goal: TypeGoal })[] {
  return powerCycled(outage).flatMap(({ goal, ...job }) => (goal ? { ...job, goal } : []));
}

/** The first job, if its node is out already. */
export function resumed([first]: Outage): Job | undefined {
  if (!first) return undefined;
  const { marker, server, node } = first.target;
  const isDown = first.removal !== undefined && !(node && isReady(node));
  return marker || server.status === 'off' || isDown ? first : undefined;
}

/** The first job if its node is already out, plus the other nodes of an interrupted wave. They all come back first. */
export function outAlready(outage: Outage): Job[] {
  return outage.filter((job) => job === resumed(outage) || (job.resumes && job.outage === 'return'));
}
