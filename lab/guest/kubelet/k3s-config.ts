import { parse } from 'yaml';
import { z } from 'zod';
import { Fatal } from './fatal.js';

export type K3sConfig = Record<string, unknown>;

export interface NamedText {
  readonly name: string;
  readonly text: string;
}

/** The k3s options that may be given more than once. */
const LISTS = /^(.+-arg|node-label|node-taint|tls-san|disable)$/;
const SWITCHES =
  /^(alsologtostderr|cluster-init|cluster-reset|debug|selinux|secrets-encryption|etcd-s3|disable-.+|.+-compress)$/;
const mapping = z.record(z.string(), z.unknown()).nullable();

/** Merges config.yaml and then its drop-ins, by name. A later key replaces the earlier value, unless it ends in `+`. */
export function mergeConfigFiles(main: string | undefined, dropIns: readonly NamedText[]): K3sConfig {
  const texts = [main ?? '', ...inNameOrder(dropIns, /\.ya?ml$/i).map(({ text }) => text)];
  const config = new Map<string, unknown>();
  for (const [key, value] of texts.flatMap((text) => Object.entries(parseMapping(text)))) {
    const name = key.replace(/\+$/, '');
    config.set(name, name === key ? value : [...listOf(config.get(name)), ...listOf(value)]);
  }
  return Object.fromEntries(config);
}

/** Adds the command line to the files' options. It wins for a scalar, and follows the files' entries in a list. */
export function withCommandLine(files: K3sConfig, args: readonly string[]): K3sConfig {
  const config = new Map(Object.entries(files));
  const rest = [...args];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, name, inline] = /^--?([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (name === undefined) continue;
    const value = SWITCHES.test(name) ? inline !== 'false' : (inline ?? rest.shift());
    if (value === undefined) throw new Fatal(`flag needs an argument: -${name}`);
    config.set(name === 'c' ? 'config' : name, LISTS.test(name) ? [...listOf(config.get(name)), value] : value);
  }
  return Object.fromEntries(config);
}

/** An option's values as k3s puts them on its own command line. */
export function listOf(value: unknown): string[] {
  const values: unknown[] = Array.isArray(value) ? value : value === undefined || value === null ? [] : [value];
  return values.map((item) => (typeof item === 'string' ? item : JSON.stringify(item)));
}

/** A scalar option's value, or '' when it is not set. */
export function textOf(value: unknown): string {
  return listOf(value).at(-1) ?? '';
}

export function isOn(value: unknown): boolean {
  return /^(true|t|1)$/i.test(textOf(value));
}

export function inNameOrder(files: readonly NamedText[], pattern: RegExp): NamedText[] {
  return files.filter(({ name }) => pattern.test(name)).sort((a, b) => (a.name < b.name ? -1 : 1));
}

export function parseMapping(text: string): Record<string, unknown> {
  let document: unknown;
  try {
    document = parse(text, { uniqueKeys: false, logLevel: 'error' });
  } catch (error) {
    throw new Fatal(`yaml: ${(error as Error).message.replace(/:?\n.*/s, '')}`);
  }
  const parsed = mapping.safeParse(document);
  if (!parsed.success) throw new Fatal('yaml: unmarshal errors: cannot unmarshal the document into a mapping');
  return parsed.data ?? {};
}
