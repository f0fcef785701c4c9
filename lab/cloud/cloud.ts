import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Faults } from '../faults.js';
import type { Machine } from '../machine.js';
import { api } from './api.js';
import { type TypeFigures, typesWith } from './catalog.js';
import type { CloudEvents, Durations, NewVolume, Stock, Volume } from './events.js';
import { requireType, resizeInConsole } from './power.js';
import { Project } from './project.js';
import { attach, createVolume, describe, detach, volumesOf } from './routes/volumes.js';

export type { CloudEvents, CloudRequest, Durations, NewVolume, Volume } from './events.js';

const BEFORE_THE_PRICE_RISE = '2026-01-15T12:00:00Z';

interface CloudOptions {
  /** The only token that the API accepts. The real provider insists on 64 characters. */
  readonly token: string;
  readonly faults: Faults;
  /** Multiplies the time that actions take, which is 100 to 300 ms at the default of 1. */
  readonly pace?: number;
  /** More server types, which are on sale in every location. */
  readonly types?: readonly TypeFigures[] | undefined;
}

/** One Hetzner project: its API, and the handles that the rest of the lab has on it. */
export interface Cloud extends EventEmitter<CloudEvents> {
  /** The value for `HCLOUD_ENDPOINT`. */
  readonly endpoint: string;
  machines(): Machine[];
  /** As the CSI driver does, outside Terraform. Returns the id. */
  createVolume(volume: NewVolume): number;
  /** False while the server is locked, or the volume is on another server. */
  attachVolume(volumeId: number, serverId: number): boolean;
  /** False while the server is locked. */
  detachVolume(volumeId: number): boolean;
  volumesOf(serverId: number): Volume[];
  /** What a person does in the web console: graceful shutdown, change of type, start. */
  resizeInConsole(serverId: number, type: string, options: { upgradeDisk: boolean }): Promise<void>;
  setDurations(durations: Durations): void;
  setStock(type: string, stock: Stock): void;
  /** Without a number, there is no limit. */
  setServerQuota(servers: number | undefined): void;
  /** Makes a server one that was created before Hetzner's price rise, and has had no action since. */
  backdate(serverId: number): void;
  close(): Promise<void>;
}

/** Starts a stand-in for Hetzner's API on a free loopback port, with an empty project. */
export async function startCloud({ token, faults, pace = 1, types = [] }: CloudOptions): Promise<Cloud> {
  const events = new EventEmitter<CloudEvents>();
  const project = new Project(events, faults, pace);
  project.types = typesWith(types);
  const { actions, servers, volumes } = project;
  // An idle connection is never dropped: on a busy machine that races with the client's next request.
  const listener = createServer({ keepAliveTimeout: 0 }, api(project, token)).listen(0, '127.0.0.1');
  await once(listener, 'listening');

  const handles: Omit<Cloud, keyof EventEmitter> = {
    endpoint: `http://127.0.0.1:${(listener.address() as AddressInfo).port}/v1`,
    machines: () => servers.list().map(({ machine }) => machine),
    createVolume: (volume) => createVolume(project, volume).id,
    attachVolume(volumeId, serverId) {
      const volume = volumes.require(volumeId);
      const server = servers.get(serverId);
      if (volume.server !== undefined) return volume.server === serverId;
      if (!server || actions.isLocked(serverId)) return false;
      attach(project, volume, server);
      return true;
    },
    detachVolume(volumeId) {
      const volume = volumes.require(volumeId);
      if (volume.server !== undefined && actions.isLocked(volume.server)) return false;
      detach(project, volume);
      return true;
    },
    volumesOf: (serverId) => volumesOf(project, serverId).map(describe),
    resizeInConsole: (serverId, type, { upgradeDisk }) => resizeInConsole(project, serverId, type, upgradeDisk),
    setDurations(durations) {
      project.durations = durations;
      for (const { machine } of project.servers.list()) machine.firmwareMs = durations.bootMs ?? 0;
    },
    setStock: (type, stock) => void project.stock.set(requireType(type, project.types), stock),
    setServerQuota(quota) {
      project.serverQuota = quota;
    },
    backdate(serverId) {
      servers.require(serverId).created = BEFORE_THE_PRICE_RISE;
      for (const { id, resources, finished } of actions.all.values()) {
        if (finished && resources.some((resource) => resource.id === serverId)) actions.all.delete(id);
      }
    },
    async close() {
      actions.close();
      const closed = new Promise((resolve) => listener.close(resolve));
      listener.closeAllConnections();
      await closed;
    },
  };
  return Object.assign(events, handles);
}
