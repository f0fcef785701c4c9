import { Exit, type Process } from '../shell/process.js';
import type { K3sService } from './service.js';

/** `k3s kubectl`, for getting, annotating and deleting one Node. */
export async function kubectl(process: Process, { runtime }: K3sService, args: readonly string[]): Promise<number> {
  const options = process.options('o,output= ignore-not-found overwrite wait=', args);
  const [verb, kind, name, ...pairs] = options.operands;
  const method = ({ get: 'GET', annotate: 'PATCH', delete: 'DELETE' } as const)[String(verb)];
  if (!method || kind !== 'node' || name === undefined) {
    throw new Exit("error: a guest's kubectl can only get, annotate and delete one node");
  }
  if (!process.isRoot) throw new Exit('error: open /etc/rancher/k3s/k3s.yaml: permission denied');
  if (runtime.hostPort(6443) === undefined) throw new Exit('The connection to the server 127.0.0.1:6443 was refused');
  const annotations = Object.fromEntries(pairs.map((pair) => pair.split('=', 2) as [string, string]));
  const node = await runtime.askAboutNode(method, name, method === 'PATCH' ? { metadata: { annotations } } : undefined);
  if (node) return process.print(method === 'GET' ? JSON.stringify(node, null, 4) : `node/${name} ${String(verb)}d`);
  if (options.has('ignore-not-found')) return 0;
  throw new Exit(`Error from server (NotFound): nodes "${name}" not found`);
}
