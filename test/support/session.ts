import type { Clients } from '../../clients/clients.js';
import type { Checkout } from '../../clients/project/port.js';
import type { Kubernetes } from '../../clients/kubernetes/port.js';
import { thisMachine } from '../../clients/workstation/this-machine.js';
import { settingsSchema } from '../../model/settings/settings.js';
import type { RunEvent } from '../../runbooks/engine/events.js';
import { Guard } from '../../runbooks/engine/guard.js';
import { NodeHandle } from '../../runbooks/engine/node.js';
import type { Job, Run, Work } from '../../runbooks/engine/procedure.js';
import { firstBaseline, workFor } from '../../runbooks/engine/roll.js';
import { createSession, type Session, type SessionOptions } from '../../runbooks/engine/session.js';
import { ApiRoute } from '../../runbooks/fleet/api-route.js';
import type { Fleet } from '../../runbooks/fleet/fleet.js';
import { scratchDirectory } from './command.js';
import { fleetOf } from './fleet.js';
import { portWith, TestClock } from './ports.js';

/** A session with these settings that reaches no cluster. */
export function sessionWith(settings: object, more: Partial<Clients & SessionOptions> = {}) {
  const events: RunEvent[] = [];
  const parts: Clients & SessionOptions = {
    settings: settingsSchema.parse(settings),
    accepted: [],
    emit: (event) => events.push(event),
    confirm: async () => {},
    signal: new AbortController().signal,
    project: portWith<Checkout>({ directory: scratchDirectory() }),
    hetzner: portWith(),
    kubernetes: portWith<Kubernetes>({ identity: async () => ({ context: 'prod', server: 'https://prod.invalid' }) }),
    guests: undefined,
    workstation: thisMachine(),
    clock: new TestClock(),
    ...more,
  };
  return { session: createSession(parts, parts), events };
}

/** It has no lock. */
export function runIn(session: Session): Run {
  const [guard, route] = [new Guard(session), new ApiRoute(session)];
  return { session, guard, route, request: { names: [] }, procedures: async () => [] };
}

export function workIn(session: Session, job: Job, fleet: Fleet = fleetOf(job.target)): Work {
  const node = new NodeHandle(session, fleet, job.target);
  return workFor(runIn(session), { command: 'apply' }, job, node, firstBaseline(fleet));
}
