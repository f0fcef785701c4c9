import { z } from 'zod';
import { type Kubectl, NotFound, unlessMissing } from './kubectl.js';

/** Where the ConfigMaps are in which one run leaves word for the next. */
export const NAMESPACE = 'kube-system';

const COLLECTION = `/api/v1/namespaces/${NAMESPACE}/configmaps`;

export function readConfigMap<Value>(
  kubectl: Kubectl,
  name: string,
  schema: z.ZodType<Value>,
): Promise<Value | undefined> {
  return unlessMissing(kubectl.read(`${COLLECTION}/${name}`, schema));
}

/** Sets these keys and leaves the others. It creates the ConfigMap if there is none. */
export async function mergeIntoConfigMap(
  kubectl: Kubectl,
  name: string,
  data: Readonly<Record<string, string>>,
): Promise<void> {
  try {
    await kubectl.patch('configmap', name, { data }, { namespace: NAMESPACE });
  } catch (error) {
    if (!(error instanceof NotFound)) throw error;
    await kubectl.create(COLLECTION, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data }, z.unknown());
  }
}
