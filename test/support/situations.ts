// What people and machines do to a lab behind a run's back.
import { expect } from 'vitest';
import { type Lab, type LabOptions, startOwnLab } from './lab.js';
import { PATIENTLY } from './manifests.js';
import { editText, editYaml, serverOf } from './resize.js';

/** A lab that lasts as long as the current test, with these `timeouts`. */
export async function labForTest(options: LabOptions, timeouts: Record<string, string> = {}): Promise<Lab> {
  const lab = await startOwnLab(options);
  setTimeouts(lab, timeouts);
  return lab;
}

/** Returns the way back. */
export function setTimeouts(lab: Lab, timeouts: Record<string, string>): () => void {
  const entries = Object.entries(timeouts).map(([key, limit]) => [`timeouts.${key}`, limit]);
  return editYaml(lab, 'rescale.yaml', Object.fromEntries(entries));
}

/** Asks for cax21 in the `hcl` layout. */
export const askForCax21 = (lab: Lab, pool: 'worker' | 'control_plane') =>
  editText(lab, 'terraform.tfvars', `${pool}_type = "cax11"`, `${pool}_type = "cax21"`);

/** Asks for cax21 in the `kube-hetzner` layout. */
export const askModuleForCax21 = (lab: Lab, pool: 'worker-nbg1' | 'control-plane-nbg1') =>
  editText(lab, 'kube.tf', new RegExp(`(?<="${pool}"\\s+server_type = )"cax11"`), '"cax21"');

export const nameOfNode = (lab: Lab, node: string) => lab.servers.find((server) => server.node === node)!.name;

export async function serverAction(lab: Lab, name: string, action: string, body: object = {}): Promise<void> {
  const { id } = await serverOf(lab, name);
  const reply = await lab.hetzner(`/servers/${id}/actions/${action}`, { method: 'POST', body: JSON.stringify(body) });
  expect(reply).not.toHaveProperty('error');
}

export const untilServerIs = (lab: Lab, name: string, status: string) =>
  expect.poll(() => serverOf(lab, name), PATIENTLY).toMatchObject({ status, locked: false });

export async function shutDown(lab: Lab, name: string): Promise<void> {
  await serverAction(lab, name, 'shutdown');
  await untilServerIs(lab, name, 'off');
}

/** Writes what the node controller would about a kubelet that has gone silent, without the minute that it waits first. */
export async function declareNotReady(lab: Lab, name: string): Promise<void> {
  const ready = { type: 'Ready', status: 'Unknown', reason: 'NodeStatusUnknown' };
  await lab.kubectl([
    'patch',
    'node',
    name,
    '--subresource=status',
    '-p',
    JSON.stringify({ status: { conditions: [ready] } }),
  ]);
}

/** What the ledger has of these types, in order, as `TYPE NODE`. */
export async function sightings(lab: Lab, ...types: string[]): Promise<string[]> {
  const { events } = await lab.ledger();
  return events.flatMap((event) =>
    'node' in event && types.includes(event.type) ? `${event.type} ${event.node}` : [],
  );
}

/** All by which kured and the upgrade controller can be held off, by object. */
export async function maintenanceSettings(lab: Lab): Promise<Record<string, Record<string, string>>> {
  const { items } = JSON.parse(await lab.kubectl(['get', 'nodes,daemonsets', '-n=kube-system', '-o=json']));
  const settings: Record<string, Record<string, string>> = {};
  for (const { metadata } of items) {
    const entries = Object.entries<string>({ ...metadata.labels, ...metadata.annotations });
    settings[metadata.name] = Object.fromEntries(
      entries.filter(([key]) => /\/hold$|kured-node-lock|^plan\.upgrade\./.test(key)),
    );
  }
  return settings;
}

/** No marker, hold or lock is left. Unlike `expectAtRest`, it does not take the kubelet to have the whole disk. */
export async function expectNothingOfOurs(lab: Lab): Promise<void> {
  const objects = await lab.kubectl(['get', 'nodes,daemonsets,leases', '-n=kube-system', '-o=json']);
  expect(objects.match(/.*k3s-rescale.*/g) ?? []).toEqual([]);
}
