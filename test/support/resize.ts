import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parseDocument } from 'yaml';
import type { Options, Result } from './command.js';
import type { Checkout, Lab } from './lab.js';

export const MARKER = 'k3s-rescale/in-progress';

/** Edits a YAML file of the project, and returns the way back. */
export function editYaml({ dir }: Checkout, file: string, values: Record<string, unknown>): () => void {
  const path = join(dir, file);
  const before = readFileSync(path, 'utf8');
  const document = parseDocument(before);
  for (const [key, value] of Object.entries(values)) document.setIn(key.split('.'), value);
  writeFileSync(path, String(document));
  return () => writeFileSync(path, before);
}

export function expectExit(result: Result, code: number): Result {
  expect(result.code, result.output).toBe(code);
  expect(result.output).not.toMatch(/^\s+at .*:\d+:\d+\)?$/m);
  return result;
}

/** A Node as kubectl shows it. */
export const nodeOf = async (lab: Lab, name: string) => JSON.parse(await lab.kubectl(['get', 'node', name, '-o=json']));

/** A server as the Hetzner API shows it. */
export const serverOf = async (lab: Lab, name: string) => (await lab.hetzner(`/servers?name=${name}`)).servers[0];

/** What must be so after an exit 0: no marker, lock or plan file, and Nodes that match their servers. */
export async function expectAtRest(lab: Lab, temporaryDirectory?: string): Promise<void> {
  const { items } = JSON.parse(await lab.kubectl(['get', 'nodes,leases', '-n=kube-system', '-o=json']));
  const { servers } = await lab.hetzner('/servers');
  for (const { kind, metadata, status } of items) {
    expect(metadata.name, 'the lock').not.toBe('k3s-rescale');
    const server = servers.find(({ name }: { name: string }) => kind === 'Node' && name === metadata.name);
    if (!server) continue;
    expect(Object.keys(metadata.annotations).filter((key) => key.startsWith('k3s-rescale/in-'))).toEqual([]);
    expect(status.capacity.cpu).toBe(String(server.server_type.cores));
    expect((parseInt(status.capacity['ephemeral-storage']) * 1024) / server.primary_disk_size).toBeGreaterThan(0.98e9);
  }
  if (temporaryDirectory) expect(readdirSync(temporaryDirectory).filter((name) => name.includes('plans'))).toEqual([]);
}

export async function expectEmptyPlan(checkout: Checkout): Promise<void> {
  expectExit(await checkout.terraform(['plan', '-detailed-exitcode', '-no-color', '-input=false']), 0);
}

/** Replaces the first match in a file of the project, and returns the way back. */
export function editText({ dir }: Checkout, file: string, pattern: RegExp | string, replacement: string): () => void {
  const path = join(dir, file);
  const before = readFileSync(path, 'utf8');
  expect(before).toMatch(pattern);
  const after = before.replace(pattern, () => replacement);
  writeFileSync(path, after);
  return () => writeFileSync(path, before);
}

/** Runs a command with `--format json`, and returns its one document. */
export async function query(checkout: Checkout, args: string[], code: number, options?: Options) {
  return JSON.parse(expectExit(await checkout.cli([...args, '--format', 'json'], options), code).stdout);
}
