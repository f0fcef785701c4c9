import { randomInt } from 'node:crypto';
import { createSocket, type Socket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

export const LOOPBACK = '127.0.0.1';

/**
 * Hands out TCP ports that stay ours while nothing listens on them, as when a control plane is off. They lie below the
 * range that kernels give out, and holding the UDP port of the same number keeps other labs away.
 */
export class Ports {
  private readonly claims: Socket[] = [];

  async reserve(): Promise<number> {
    for (let attempt = 0; attempt < 100; attempt++) {
      const port = randomInt(12_000, 32_000);
      const claim = createSocket('udp4').unref();
      try {
        await once(claim.bind(port, LOOPBACK), 'listening');
        const probe = createServer().listen(port, LOOPBACK);
        await once(probe, 'listening');
        await once(probe.close(), 'close');
        this.claims.push(claim);
        return port;
      } catch {
        claim.close();
      }
    }
    throw new Error(`found no free port on ${LOOPBACK}`);
  }

  release(): void {
    for (const claim of this.claims.splice(0)) claim.close();
  }
}
