import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './command.js';
import type { Lab } from './lab.js';

/** What version 0.1.0 stored. */
export const storedText = (file: string) => readFileSync(join(ROOT, 'test/fixtures/stored/0.1.0', file), 'utf8');
export const stored = (name: string) => JSON.parse(storedText(`${name}.json`));

/** Holds off kured and upgrades on a `kube-hetzner` lab, as that version did. */
export async function putStoredHolds(lab: Lab): Promise<void> {
  const patch = (object: string, file: string) =>
    lab.kubectl(['patch', object, '-n=kube-system', '--type=merge', '-p', storedText(file)]);
  await patch('daemonset/kured', 'hold-kured.json');
  for (const { name, role } of lab.servers) if (role) await patch(`node/${name}`, 'hold-node.json');
}
