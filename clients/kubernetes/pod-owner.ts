import { z } from 'zod';
import { listOf } from '../../model/kube/objects.js';
import { type OwnerRef, type PodOwner, podOwnerSchema } from '../../model/kube/owners.js';
import { type Kubectl, unlessMissing } from './kubectl.js';

const discoverySchema = z.object({
  resources: listOf(z.object({ name: z.string(), kind: z.string(), namespaced: z.boolean() })),
});

/** An owner reference gives the kind, and the path needs the resource's name, which only discovery knows. */
export async function readPodOwner(kubectl: Kubectl, owner: OwnerRef): Promise<PodOwner | undefined> {
  const { apiVersion, kind, namespace, name } = owner;
  const api = `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion.split('/').map(encodeURIComponent).join('/')}`;
  const discovery = await unlessMissing(kubectl.read(api, discoverySchema));
  const resource = discovery?.resources.find((each) => each.kind === kind && !each.name.includes('/'));
  if (!resource) return undefined;
  const scope = resource.namespaced ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return unlessMissing(kubectl.read(`${api}${scope}/${resource.name}/${encodeURIComponent(name)}`, podOwnerSchema));
}
