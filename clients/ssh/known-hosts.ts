import { createHash, createHmac } from 'node:crypto';
import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import type { ServerHostKeyAlgorithm } from 'ssh2';
import { Failure, messageOf } from '../../model/util/errors.js';
import type { Hop } from './hops.js';
import { matchesPatterns } from './host-patterns.js';
import { readSshFile } from './local-files.js';
import { shellLine } from './remote-host.js';

interface Entry {
  readonly marker: string | undefined;
  readonly key: Buffer;
  readonly file: string;
  readonly line: number;
}

const ALGORITHMS: readonly ServerHostKeyAlgorithm[] = [
  'ssh-ed25519',
  'ecdsa-sha2-nistp256',
  'ecdsa-sha2-nistp384',
  'ecdsa-sha2-nistp521',
  'rsa-sha2-512',
  'rsa-sha2-256',
];

/** Checks host keys as `StrictHostKeyChecking accept-new` does. */
export class KnownHosts {
  /** Keys first seen in this run, which must hold even where the file is /dev/null or read-only. */
  private readonly learned = new Map<string, Buffer>();

  constructor(private readonly notify: (text: string) => void) {}

  /** Recorded types come first: a server has several keys, and must be asked for one that can be checked. */
  algorithmsFor(hop: Hop): ServerHostKeyAlgorithm[] {
    const recorded = entriesFor(hop)
      .filter(({ marker }) => marker === undefined)
      .map(({ key }) => typeOf(key));
    const isRecorded = (algorithm: string): boolean => recorded.includes(algorithm.replace(/^rsa-.*/, 'ssh-rsa'));
    return [...ALGORITHMS.filter(isRecorded), ...ALGORITHMS.filter((algorithm) => !isRecorded(algorithm))];
  }

  /** Throws unless the key is the recorded one, or the first that this host has shown. */
  verify(hop: Hop, key: Buffer): void {
    const entries = entriesFor(hop);
    const subject = `The host key of ${hop.label} (${hop.hostKeyName}, ${fingerprint(key)})`;
    const revoked = entries.find((entry) => entry.marker === '@revoked' && entry.key.equals(key));
    if (revoked) throw new Failure(`${subject} is revoked in ${revoked.file}:${revoked.line}. Not logging in.`);

    const recorded = entries.filter(({ marker }) => marker === undefined);
    const learned = this.learned.get(hop.hostKeyName);
    if (recorded.some((entry) => entry.key.equals(key)) || learned?.equals(key)) return;
    const [other] = recorded;
    if (other) {
      throw new Failure(
        `${subject} is not the one in ${other.file}:${other.line}. Not logging in: a resize does not change host keys.\n` +
          'If the server was rebuilt or its address reused, forget the old key and run this again: ' +
          shellLine(['ssh-keygen', '-f', other.file, '-R', hop.hostKeyName]),
      );
    }
    if (learned) throw new Failure(`${subject} has changed during this run. Not logging in.`);
    if (!hop.acceptsNewHostKey) {
      throw new Failure(`${subject} is not known, and StrictHostKeyChecking is on. Add it to known_hosts first.`);
    }
    this.learned.set(hop.hostKeyName, key);
    this.notify(`${subject} is new${record(hop, key)}.`);
  }
}

/** Returns how it went, as the end of a sentence. */
function record(hop: Hop, key: Buffer): string {
  const [file = '/dev/null'] = hop.knownHostsFiles;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const lineBreak = /[^\n]$/.test(readSshFile(file) ?? '') ? '\n' : '';
    appendFileSync(file, `${lineBreak}${hop.hostKeyName} ${typeOf(key)} ${key.toString('base64')}\n`, { mode: 0o600 });
    return `; recorded in ${file}`;
  } catch (error) {
    return `, and trusted for this run only: ${messageOf(error)}`;
  }
}

function entriesFor({ knownHostsFiles, hostKeyName }: Hop): Entry[] {
  return knownHostsFiles.flatMap((file) =>
    (readSshFile(file) ?? '').split('\n').flatMap((text, index) => {
      const [, marker, hosts, key] = /^\s*(?:(@\S+)\s+)?([^#\s]\S*)\s+\S+\s+(AAAA\S{8,})/.exec(text) ?? [];
      if (hosts === undefined || key === undefined || !namesHost(hosts, hostKeyName.toLowerCase())) return [];
      return [{ marker, key: Buffer.from(key, 'base64'), file, line: index + 1 }];
    }),
  );
}

function namesHost(hosts: string, name: string): boolean {
  const [, salt, hash] = /^\|1\|([^|]+)\|(.+)$/.exec(hosts) ?? [];
  if (salt === undefined) return matchesPatterns(hosts.split(','), [name]);
  return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
}

function typeOf(key: Buffer): string {
  return key.length < 4 ? '' : key.toString('latin1', 4, 4 + key.readUInt32BE(0));
}

function fingerprint(key: Buffer): string {
  return `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`;
}
