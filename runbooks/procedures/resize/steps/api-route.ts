import { Failure } from '../../../../model/util/errors.js';
import { addressesOf, type HetznerServer } from '../../../../model/hetzner/objects.js';
import { stopsApi } from '../../../../model/kube/etcd.js';
import { servesApi } from '../../../../model/kube/objects.js';
import { done, type Step } from '../../../engine/runner.js';
import { hostOf } from '../../../engine/session.js';
import type { Turn } from '../turn.js';

/** A way to one control plane's own API. */
export interface ApiRoute {
  readonly url: string;
  readonly close: () => void;
}

const API_PORT = 6443;

/** The kubeconfig may lead to this very node, and there is no telling from here. So we go through another member. */
export const useAnotherMember: Step<Turn> = {
  name: 'use another control plane',
  limit: 'answer',
  when: ({ isControlPlane, view, nodeName }) => isControlPlane && !stopsApi(view, nodeName),
  async check(turn) {
    const others = turn.run.survey.nodes.filter(({ name, node }) => name !== turn.name && servesApi(node));
    for (const { name, server } of others) {
      const route = await routeTo(turn, server);
      if (route && (await turn.kubectl.readyz(route.url).catch(() => false))) {
        turn.kubectl.routeThrough(route.url);
        turn.route = route;
        return done(`through ${name}`);
      }
      route?.close();
    }
    return done('none can be reached directly; if the kubeconfig leads to this node, we wait out the gap');
  },
};

/** While we go through another member, that one's /readyz says nothing of this node. */
export async function ownApiIsReady(turn: Turn): Promise<boolean> {
  if (turn.route && servesApi(turn.node)) turn.ownRoute ??= await routeTo(turn, turn.server);
  return turn.kubectl.readyz(turn.ownRoute?.url);
}

/** By SSH; or, where sshd forbids that, at the server's address of the same kind as the kubeconfig's. */
async function routeTo(turn: Turn, server: HetznerServer): Promise<ApiRoute | undefined> {
  try {
    const tunnel = await hostOf(turn.session, server)?.forward(API_PORT);
    if (tunnel) return { url: `https://127.0.0.1:${tunnel.port}`, close: () => tunnel.close() };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
  }
  const { hostname, port } = new URL((await turn.kubectl.identity()).server);
  const own = addressesOf(turn.server);
  const kind = (['ipv4', 'ipv6', 'privateIp'] as const).find((each) => own[each] === hostname.replace(/^\[|\]$/g, ''));
  const address = kind && addressesOf(server)[kind];
  if (!address) return undefined;
  return { url: `https://${kind === 'ipv6' ? `[${address}]` : address}:${port || 443}`, close: () => undefined };
}
