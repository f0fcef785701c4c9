// Workloads to add to a lab. Its kubelets take an image named `crash-loop`, `completes` or `fails` as a behaviour.
import { expect, vi } from 'vitest';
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
export const remove = (lab: Lab, items: object[]) => lab.kubectl(['delete', '-f', '-'], listOf(items));

/** For `expect.poll` and `vi.waitFor` on a lab, on a machine that may be busy. */
export const PATIENTLY = { timeout: 120_000, interval: 300 };

/** Creates CustomResourceDefinitions and waits for them. `kubectl wait` fails on one that has no conditions yet. */
export async function createKinds(lab: Lab, definitions: object[]): Promise<void> {
  await create(lab, definitions);
  const established = () => lab.kubectl(['wait', '--for=condition=Established', '-f', '-'], listOf(definitions));
  await vi.waitFor(established, PATIENTLY);
}

export const barePod = (name: string, spec: object) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec });

export function job(name: string, spec: object) {
  const template = { spec: { ...spec, restartPolicy: 'Never' } };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata: { name }, spec: { backoffLimit: 0, template } };
}

/** Longhorn's kinds, with nothing to act on them. */
export const LONGHORN_KINDS = ['Volume', 'Replica', 'Setting', 'Node'].map((kind) => {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1beta2', served: true, storage: true, schema }];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.longhorn.io` },
    spec: { group: 'longhorn.io', scope: 'Namespaced', names: { kind, plural }, versions },
  };
});

export function longhornVolume(name: string, onlyReplicaOn: string) {
  const common = { apiVersion: 'longhorn.io/v1beta2', metadata: { name } };
  return [
    { ...common, kind: 'Volume', status: { state: 'detached', robustness: 'unknown' } },
    {
      ...common,
      kind: 'Replica',
      spec: { volumeName: name, nodeID: onlyReplicaOn, healthyAt: '2026-01-01T00:00:00Z' },
    },
  ];
}

/** A Service for an app's pods, and an Ingress that leads to it. */
export function exposed(app: string, host: string) {
  const backend = { service: { name: app, port: { number: 80 } } };
  const rules = [{ host, http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }];
  return [
    { apiVersion: 'v1', kind: 'Service', metadata: { name: app }, spec: { selector: { app }, ports: [{ port: 80 }] } },
    { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', metadata: { name: app }, spec: { rules } },
  ];
}

/** Waits until the default namespace has this many pods, and the kubelets or the scheduler have had their say on each. */
export async function podsSettled(lab: Lab, count: number) {
  const states = '{range .items[*]}{.status.phase}{.status.conditions[?(@.reason=="Unschedulable")].reason} {end}';
  const read = async () =>
    (await lab.kubectl(['get', 'pods', `--output=jsonpath=${states}`])).split(' ').filter(Boolean);
  await expect.poll(read, PATIENTLY).toEqual(Array(count).fill(expect.not.stringMatching(/^Pending$/)));
}
