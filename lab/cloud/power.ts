import { once } from 'node:events';
import type { Hardware } from '../machine.js';
import type { Action } from './actions.js';
import { named, SERVER_TYPES, type ServerType } from './catalog.js';
import { ApiError, invalidInput } from './errors.js';
import type { Project, Server } from './project.js';

export function statusOf({ transition, machine }: Server): string {
  return transition ?? (machine.powered ? 'running' : 'off');
}

export function hardwareOf({ name, architecture, cores, memoryGb }: ServerType, diskGb: number): Hardware {
  return { serverType: name, architecture, cores, memoryGb, diskGb };
}

/** Succeeds once the signal is sent. The server stays `running` until its guest has turned it off, if it ever does. */
export function shutDown(project: Project, server: Server): Action {
  const action = project.actions.done('shutdown_server', [{ id: server.id, type: 'server' }]);
  const { shutdownMs } = project.durations;
  if (shutdownMs === 0) server.machine.pressPowerButton();
  else setTimeout(() => server.machine.pressPowerButton(), shutdownMs).unref();
  return action;
}

export function powerOn(project: Project, server: Server): Action {
  const transition = server.machine.powered ? undefined : 'starting';
  return change(project, server, { command: 'start_server', transition }, () => {
    server.machine.powerOn();
    return undefined;
  });
}

export function powerOff(project: Project, server: Server): Action {
  const transition = server.machine.powered ? 'stopping' : undefined;
  server.machine.powerOff('hard');
  return change(project, server, { command: 'stop_server', transition }, () => undefined);
}

export function reset(project: Project, server: Server): Action {
  server.machine.powerOff('hard');
  return change(project, server, { command: 'reset_server', transition: 'starting' }, () => {
    server.machine.powerOn();
    return undefined;
  });
}

export function changeType(project: Project, server: Server, idOrName: string | number, upgradeDisk: boolean): Action {
  const { faults } = project;
  const { machine } = server;
  const target = requireType(idOrName, project.types);
  if (machine.powered) throw new ApiError('server_not_stopped', 'server must be stopped before changing its type');
  if (target.architecture !== server.type.architecture) {
    throw new ApiError('invalid_server_type', 'server type has a different architecture than the server');
  }
  if (target.diskGb < machine.hardware.diskGb) {
    throw new ApiError('invalid_server_type', 'server type has not sufficient disk space');
  }
  requireOnSale(project, target, server.location.name);
  if (faults.isOn('change-refused', server.name)) throw soldOut(target, server.location.name);

  const milliseconds = project.durations.changeTypeMs;
  return change(project, server, { command: 'change_server_type', transition: 'migrating', milliseconds }, () => {
    if (faults.isOn('change-fails', server.name)) return 'the server could not be moved to a new host';
    server.type = target;
    machine.rebuild(hardwareOf(target, upgradeDisk ? target.diskGb : machine.hardware.diskGb));
    if (!faults.isOn('stays-off', server.name)) machine.powerOn();
    return undefined;
  });
}

export async function resizeInConsole(project: Project, id: number, type: string, upgradeDisk: boolean): Promise<void> {
  const server = project.servers.require(id);
  project.actions.requireUnlocked(id);
  if (server.machine.powered) {
    const off = once(server.machine, 'power-off');
    shutDown(project, server);
    await off;
  }
  try {
    const action = changeType(project, server, type, upgradeDisk);
    await project.actions.finished(action);
    if (action.error) throw new Error(action.error.message);
  } finally {
    server.machine.powerOn();
  }
}

export function requireType(idOrName: string | number, types = SERVER_TYPES): ServerType {
  const type = named(types, idOrName);
  if (!type) throw invalidInput('server_type', `unknown server type '${idOrName}'`);
  return type;
}

export function requireOnSale(project: Project, type: ServerType, location: string): void {
  if (type.retiredIn.includes(location)) {
    throw new ApiError('invalid_server_type', `server type ${type.name} is deprecated`);
  }
  if (!type.offeredIn.includes(location)) {
    throw new ApiError('invalid_server_type', `server type ${type.name} is not offered in ${location}`);
  }
  if (!project.inStock(type)) throw soldOut(type, location);
}

interface Change {
  readonly command: string;
  readonly transition: Server['transition'];
  readonly milliseconds?: number;
}

/** Locks the server and shows `transition` as its status, until `finish` runs. */
export function change(
  project: Project,
  server: Server,
  { command, transition, milliseconds }: Change,
  finish: () => string | undefined,
): Action {
  server.transition = transition;
  return project.actions.start(command, [{ id: server.id, type: 'server' }], {
    milliseconds,
    finish: () => {
      server.transition = undefined;
      return finish();
    },
  });
}

function soldOut(type: ServerType, location: string): ApiError {
  return new ApiError('resource_unavailable', `server type ${type.name} is currently unavailable in ${location}`);
}
