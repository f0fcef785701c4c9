// Workloads to add to a lab. Its kubelets take an image named `crash-loop`, `completes` or `fails` as a behaviour.
import type { Lab } from './lab.js';

export function podSpec(node: string | undefined, image = 'nginx', more: object = {}) {
  const nodeSelector = node && { 'kubernetes.io/hostname': node };
  return { containers: [{ name: 'main', image }], nodeSelector, terminationGracePeriodSeconds: 1, ...more };
}

export function deployment(name: string, spec: object, replicas = 1) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { replicas, selector: { matchLabels: labels }, template },
  };
}

export function budget(name: string, spec: object, app = name) {
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name },
    spec: { selector: { matchLabels: { app } }, ...spec },
  };
}

const listOf = (items: object[]) => ({ input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) });
export const create = (lab: Lab, items: object[]) =>
  lab.kubectl(['create', '--validate=false', '-f', '-'], listOf(items));
export const remove = (lab: Lab, items: object[]) =>
  lab.kubectl(['delete', '--cascade=foreground', '-f', '-'], listOf(items));

/** For `expect.poll` and `vi.waitFor` on a lab, on a machine that may be busy. */
export const PATIENTLY = { timeout: 120_000, interval: 300 };
