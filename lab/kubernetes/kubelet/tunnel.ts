import { createServer, type IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { createSecureContext, TLSSocket } from 'node:tls';
import type { Store } from '../api/store.js';
import { sendNodeTrafficThrough } from '../control-plane/api-server.js';
import type { Facilities } from '../control-plane/facilities.js';
import { LOOPBACK } from '../control-plane/ports.js';
import { serveHttps, type Listener } from '../https-server.js';
import type { RealNodes } from '../real-nodes.js';
import type { Kubelets } from './kubelets.js';
import type { Profile } from './profile.js';
import { statsSummary } from './stats.js';

/** No container runs, so a pod can name a port of this machine at which a real program stands in for it. */
const SERVED_AT_ANNOTATION = 'lab.k3s-rescale/served-at';

/** Imitates k3s's tunnel, and the port of each running kubelet behind it. It connects only to ports of this machine. */
export async function startTunnel(
  facilities: Facilities,
  store: Store,
  kubelets: Kubelets,
  realNodes: RealNodes,
): Promise<Listener> {
  const { pem } = facilities.credentials;
  const secureContext = createSecureContext(pem);
  const tunnel = await serveHttps(pem, await facilities.ports.reserve(), (_, response) =>
    response.writeHead(405).end(),
  );
  tunnel.server.on('connect', ({ url }: IncomingMessage, socket: Duplex) => {
    socket.on('error', () => undefined);
    const running = (): Profile | undefined =>
      kubelets.all().find(({ profile }) => `${profile?.internalIp ?? ''}:10250` === url)?.profile;
    const real = realNodes.all().find(({ machine }) => `${machine.privateIp ?? ''}:10250` === url);
    const port = real?.ports.kubelet ?? servedPort(store, url);
    if (port !== undefined) {
      relay(socket, port);
    } else if (running()) {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      answer(new TLSSocket(socket, { isServer: true, secureContext }), running, store);
    } else {
      socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
    }
  });
  sendNodeTrafficThrough(tunnel.port, facilities);
  return tunnel;
}

function servedPort(store: Store, url = ''): number | undefined {
  const address = url.slice(0, url.lastIndexOf(':'));
  const pod = store.pods.all().find(({ status }) => status.podIP === address);
  const port = Number(pod?.metadata.annotations?.[SERVED_AT_ANNOTATION]);
  return port > 0 ? port : undefined;
}

function relay(socket: Duplex, port: number): void {
  const upstream = connect({ host: LOOPBACK, port, noDelay: true }, () => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(upstream).pipe(socket);
  });
  upstream.on('error', () => socket.destroy());
  socket.on('close', () => upstream.destroy());
}

/** Like a real kubelet, it keeps the connection for the API server's next request, for as long as k3s runs. */
function answer(socket: Duplex, running: () => Profile | undefined, store: Store): void {
  createServer((request, response) => {
    const profile = running();
    const body = profile && page(request.url?.split('?')[0], profile, store);
    if (!profile) socket.destroy();
    else if (body) response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    else response.writeHead(404).end('404 page not found\n');
  }).emit('connection', socket);
}

function page(path: string | undefined, profile: Profile, store: Store): object | undefined {
  if (path === '/configz') return { kubeletconfig: profile.kubeletConfig };
  const running = store.podsOn(profile.name).filter((pod) => pod.status.phase === 'Running');
  return path === '/stats/summary' ? statsSummary(profile, running) : undefined;
}
