import type { Hetzner } from '../clients/hetzner/hetzner.js';
import { type HetznerServer, isBusy } from '../model/hetzner.js';
import { done, type Look, missing, type Step, waiting } from './runner.js';

export interface OneServer {
  readonly hetzner: Hetzner;
  readonly serverId: number;
  readServer(): Promise<HetznerServer>;
}

export function oneServer(hetzner: Hetzner, serverId: number): OneServer {
  return { hetzner, serverId, readServer: () => hetzner.server(serverId) };
}

export function whileBusy(server: HetznerServer): Look | undefined {
  return isBusy(server) ? waiting(`Hetzner is at work on the server (${server.status})`) : undefined;
}

/** Waits out Hetzner's lock, then starts the server if Hetzner has not. It needs only the Hetzner token. */
export const powerOn: Step<OneServer> = {
  name: 'power on',
  limit: 'resize',
  insists: true,
  async check(target) {
    const server = await target.readServer();
    const running = done(`running as ${server.server_type.name}`);
    return whileBusy(server) ?? (server.status === 'running' ? running : missing('the server is off'));
  },
  act: ({ hetzner, serverId }) => hetzner.power(serverId, 'poweron'),
};
