import { json } from 'node:stream/consumers';
import { z } from 'zod';
import type { Reconciler } from '../api/reconciler.js';
import type { KindManifest } from '../api/resources.js';
import type { Store } from '../api/store.js';
import type { Facilities } from '../control-plane/facilities.js';
import { LOOPBACK } from '../control-plane/ports.js';
import { serveHttps, type Listener } from '../https-server.js';

const review = z.object({ request: z.object({ uid: z.string(), namespace: z.string(), name: z.string() }) });

/**
 * A webhook that admits every eviction, but only after these stand-ins have answered the node's cordon. Without it, a
 * drain would race them, and on a busy machine a test's outcome would depend on who won.
 */
export async function startEvictionGate(
  { credentials, ports }: Facilities,
  store: Store,
  reconcilers: readonly Reconciler[],
): Promise<Listener & { readonly manifest: KindManifest }> {
  async function admit(body: unknown): Promise<object> {
    const { uid, namespace, name } = review.parse(body).request;
    const node = store.nodes.get(store.pods.get(`${namespace}/${name}`)?.spec.nodeName);
    if (node && !node.spec.unschedulable) await store.nodes.refresh(node);
    await Promise.all(reconcilers.map((reconciler) => reconciler.run()));
    return { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response: { uid, allowed: true } };
  }

  const listener = await serveHttps(credentials.pem, await ports.reserve(), (request, response) => {
    json(request)
      .then(admit)
      .then((reply) => response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(reply)))
      .catch(() => response.writeHead(500).end());
  });
  const webhook = {
    name: 'evictions.lab.k3s-rescale',
    clientConfig: { url: `https://${LOOPBACK}:${listener.port}`, caBundle: btoa(credentials.pem.ca) },
    rules: [{ operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: ['pods/eviction'] }],
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    failurePolicy: 'Ignore',
  };
  const manifest = { kind: 'ValidatingWebhookConfiguration', metadata: { name: 'lab' }, webhooks: [webhook] } as const;
  return { ...listener, manifest };
}
