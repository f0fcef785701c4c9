import type { Hetzner } from '../clients/hetzner/hetzner.js';
import { type HetznerServer, isBusy } from '../model/hetzner/objects.js';
import { done, type Look, missing, type Step, waiting } from './engine/runner.js';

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

/** A guest may act on an old shutdown request long after we last saw it running. While this step waits, we look. */
export function keptOn<Context extends OneServer>(step: Step<Context>): Step<Context> {
  const startIfOff = async (target: Context): Promise<void> => {
    const server = await target.readServer();
    if (server.status === 'off' && !isBusy(server)) await target.hetzner.power(target.serverId, 'poweron');
  };
  return {
    ...step,
    async check(target) {
      let look: Look | undefined;
      try {
        return (look = await step.check(target));
      } finally {
        // What the step itself saw is the news; trouble with Hetzner is met again at the next look.
        if (look?.state !== 'done') await startIfOff(target).catch(() => undefined);
      }
    },
  };
}
