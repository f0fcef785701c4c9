import { once } from 'node:events';
import type { RequestListener } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { Socket } from 'node:net';
import type { Pem } from './control-plane/credentials.js';
import { LOOPBACK } from './control-plane/ports.js';

export interface Listener {
  readonly server: Server;
  readonly port: number;
  close(): void;
}

/** Serves the API server's calls to a stand-in. */
export async function serveHttps(pem: Pem, port: number, handle: RequestListener): Promise<Listener> {
  const sockets = new Set<Socket>();
  const server = createServer(pem, handle).on('connection', (socket: Socket) => {
    sockets.add(socket.on('close', () => sockets.delete(socket)));
  });
  await once(server.listen(port, LOOPBACK), 'listening');
  return {
    server,
    port,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
