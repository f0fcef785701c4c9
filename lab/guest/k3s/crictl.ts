import { createHash } from 'node:crypto';
import { architectureOf, imageOnNode } from '../../images.js';
import { Fatal } from '../kubelet/fatal.js';
import type { Process } from '../shell/process.js';
import type { K3sService } from './service.js';

/** `k3s crictl pull` and `inspecti`. Like the real one, it knows nothing of pull secrets. */
export function crictl(process: Process, service: K3sService, args: readonly string[]): number {
  const [verb, image] = process.options('o,output= t,timeout=', args).operands;
  if ((verb !== 'pull' && verb !== 'inspecti') || image === undefined) {
    throw new Fatal('the lab has only crictl pull IMAGE and crictl inspecti IMAGE');
  }
  if (!process.isRoot || service.state !== 'running') {
    throw new Fatal('validate service connection: cannot connect to unix:///run/k3s/containerd/containerd.sock');
  }
  const { pullError, architecture } = imageOnNode(image, architectureOf(process.system.machine.hardware), false);
  const id = `sha256:${createHash('sha256').update(image).digest('hex')}`;
  if (verb === 'pull') {
    if (pullError) throw new Fatal(`pulling image: failed to pull and unpack image "${image}": ${pullError}`);
    service.pulledImages.add(image);
    return process.print(`Image is up to date for ${id}`);
  }
  if (!service.pulledImages.has(image) && !service.runtime.hasImage(image)) {
    throw new Fatal(`no such image "${image}" present`);
  }
  const report = { status: { id, repoTags: [image] }, info: { imageSpec: { architecture, os: 'linux' } } };
  return process.print(JSON.stringify(report, null, 2));
}
