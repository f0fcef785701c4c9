import { connect, createServer, type Socket } from 'node:net';
import { until } from '../waiting.js';
import { LOOPBACK } from './ports.js';

/** How long a new connection may take to finish when its target leaves. Older ones are watches, which reconnect. */
const GRACE_MS = 2000;

/** A TCP proxy for loopback ports. With no target it does not listen, so connections are really refused. */
export class LoadBalancer {
  private targets: readonly number[] = [];
  private readonly connections = new Map<Socket, { target: number; openedAt: number }>();
  private readonly server = createServer({ noDelay: true }, (client) => this.forward(client));

  constructor(readonly port: number) {}

  /** New connections go to the first target. Resolves when none is left to a port that is no longer listed. */
  async route(targets: readonly number[]): Promise<void> {
    const wasListening = this.targets.length > 0;
    // Staying with the target in use means that a rolling restart breaks fewer watches.
    this.targets = [...new Set([...this.targets.filter((port) => targets.includes(port)), ...targets])];
    if (targets.length > 0 && !wasListening) this.server.listen(this.port, LOOPBACK);
    if (targets.length === 0 && wasListening) this.server.close();

    const leaving = [...this.connections].filter(([, { target }]) => !targets.includes(target));
    if (targets.length > 0) {
      const finished = (): boolean =>
        leaving.every(([client, { openedAt }]) => client.destroyed || Date.now() - openedAt > GRACE_MS);
      await until(finished, new AbortController().signal);
    }
    for (const [client] of leaving) client.destroy();
  }

  private forward(client: Socket): void {
    const [target] = this.targets;
    if (target === undefined) {
      client.destroy();
      return;
    }
    const upstream = connect({ port: target, host: LOOPBACK, noDelay: true });
    this.connections.set(client, { target, openedAt: Date.now() });
    upstream.on('error', () => client.destroy());
    client.on('error', () => undefined);
    client.on('close', () => {
      upstream.destroy();
      this.connections.delete(client);
    });
    client.pipe(upstream).pipe(client);
  }
}
