import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { requestPage } from './request.js';

/** Hetzner's defaults are a check every 15 seconds and three retries. */
const CHECK_EVERY_MS = 2000;
const FAILURES_UNTIL_UNHEALTHY = 3;
const CHECK_TIMEOUT_MS = 20_000;

/** A cloud load balancer. It takes its healthy targets in turn, and never tries a connection a second time. */
export class Balancer {
  private readonly server = createServer({ noDelay: true }, (client) => this.forward(client));
  /** By port, the checks that a target has failed in a row. A new target is trusted, since its pod is Ready. */
  private readonly failures = new Map<number, number>();
  private readonly timer: NodeJS.Timeout;
  private turn = 0;

  /** `targets` gives the loopback ports that Kubernetes wants it to use now. */
  constructor(
    private readonly targets: () => readonly number[],
    checkEveryMs = CHECK_EVERY_MS,
  ) {
    this.timer = setInterval(() => this.checkTargets(), checkEveryMs).unref();
  }

  async listen(): Promise<number> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return (this.server.address() as AddressInfo).port;
  }

  healthyTargets(): number[] {
    return this.targets().filter((port) => (this.failures.get(port) ?? 0) < FAILURES_UNTIL_UNHEALTHY);
  }

  close(): void {
    clearInterval(this.timer);
    this.server.close();
  }

  private checkTargets(): void {
    const { failures } = this;
    const targets = this.targets();
    for (const port of failures.keys()) if (!targets.includes(port)) failures.delete(port);
    for (const port of targets) {
      void requestPage(port, CHECK_TIMEOUT_MS).then((outcome) =>
        failures.set(port, 'problem' in outcome ? (failures.get(port) ?? 0) + 1 : 0),
      );
    }
  }

  private forward(client: Socket): void {
    const healthy = this.healthyTargets();
    const port = healthy[this.turn++ % healthy.length];
    client.on('error', () => undefined);
    if (port === undefined) {
      client.destroy();
      return;
    }
    const upstream = connect({ host: '127.0.0.1', port, noDelay: true }).on('error', () => client.destroy());
    client
      .on('close', () => upstream.destroy())
      .pipe(upstream)
      .pipe(client);
  }
}
