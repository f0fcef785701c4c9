import { createHash, createHmac } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { ServerHostKeyAlgorithm } from 'ssh2';
import { Failure, messageOf } from '../../model/util/errors.js';
import { UnknownHost } from './connection.js';
import type { Hop } from './hop.js';
import { matchesPatterns } from './host-patterns.js';
import { appendToSshFile, readSshFile } from './local-files.js';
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

/** The host presents a different key from the one that is known for its address. */
export class ChangedHostKey extends Failure {
  constructor(
    message: string,
    readonly hop: Hop,
  ) {
    super(message);
  }
}

/** Checks host keys as `StrictHostKeyChecking accept-new` does. */
export class KnownHosts {
  /** Keys first seen in this run, which must hold even where the file is /dev/null or read-only. */
  private readonly learned = new Map<string, Buffer>();
  /** The lines of keys that have gone with their server, which may be in a file that cannot be changed. */
  private readonly outdated = new Set<string>();

  constructor(private readonly notify: (text: string) => void) {}

  /** Recorded types come first: a server has several keys, and must be asked for one that can be checked. */
  algorithmsFor(hop: Hop): ServerHostKeyAlgorithm[] {
    const recorded = this.entriesFor(hop)
      .filter(({ marker }) => marker === undefined)
      .map(({ key }) => typeOf(key));
    const isRecorded = (algorithm: string): boolean => recorded.includes(algorithm.replace(/^rsa-.*/, 'ssh-rsa'));
    return [...ALGORITHMS.filter(isRecorded), ...ALGORITHMS.filter((algorithm) => !isRecorded(algorithm))];
  }

  knows(hop: Hop): boolean {
    return this.entriesFor(hop).some(({ marker }) => marker !== '@revoked');
  }

  hasAuthority(hop: Hop): boolean {
    return this.entriesFor(hop).some(({ marker }) => marker === '@cert-authority');
  }

  /** Throws unless the key is the recorded one, or the first that this host has shown. */
  verify(hop: Hop, key: Buffer): void {
    const entries = this.entriesFor(hop);
    const subject = subjectOf(hop, fingerprint(key));
    const revoked = entries.find((entry) => entry.marker === '@revoked' && entry.key.equals(key));
    if (revoked) throw new Failure(`${subject} is revoked in ${revoked.file}:${revoked.line}. Not logging in.`);

    const isRecorded = entries.some((entry) => entry.marker === undefined && entry.key.equals(key));
    if (isRecorded || this.learned.get(hop.hostKeyName)?.equals(key)) return;
    const refusal = this.refusal(hop, fingerprint(key));
    if (refusal) throw refusal;
    this.learned.set(hop.hostKeyName, key);
    this.notify(`${subject} is new${record(hop, key)}.`);
  }

  /** Why a key that is not recorded may not be taken, if it may not. */
  refusal(hop: Hop, keyFingerprint: string): Failure | undefined {
    const subject = subjectOf(hop, keyFingerprint);
    const other = this.entriesFor(hop).find(({ marker }) => marker === undefined);
    if (other) {
      return new ChangedHostKey(
        `${subject} is not the one in ${other.file}:${other.line}. Not logging in: a resize does not change host keys.\n` +
          'If the server was rebuilt or its address reused, forget the old key and run this again: ' +
          shellLine(['ssh-keygen', '-f', other.file, '-R', hop.hostKeyName]),
        hop,
      );
    }
    if (this.learned.has(hop.hostKeyName))
      return new ChangedHostKey(`${subject} has changed during this run. Not logging in.`, hop);
    if (hop.acceptsNewHostKey) return undefined;
    return new UnknownHost(`${subject} is not known, and StrictHostKeyChecking is on. Add it to known_hosts first.`);
  }

  /** Drops the keys of an earlier server at this address. Authorities and revocations stay. */
  forget(hop: Hop): void {
    this.learned.delete(hop.hostKeyName);
    const stale = this.entriesFor(hop).filter(({ marker }) => marker === undefined);
    for (const { key } of stale) this.outdated.add(lineOf(hop, key));
    for (const file of new Set(stale.map((entry) => entry.file))) {
      const subject = `${hop.label} is a new server, so the earlier host key of ${hop.hostKeyName}`;
      this.notify(`${subject} ${erase(hop, file)}.`);
    }
  }

  /** All that we know of a host, for the `ssh` program, which reads no UTF-16 and remembers nothing of this run. */
  linesFor(hop: Hop): string {
    const learned = this.learned.get(hop.hostKeyName);
    return [...this.entriesFor(hop), ...(learned ? [{ marker: undefined, key: learned }] : [])]
      .map(({ marker, key }) => `${marker === undefined ? '' : `${marker} `}${lineOf(hop, key)}`)
      .join('');
  }

  /** Records the keys that the ssh program has added to those lines. */
  adopt(hop: Hop, added: string): void {
    for (const [key] of added.matchAll(/(?<= )AAAA\S+/g)) this.verify(hop, Buffer.from(key, 'base64'));
  }

  private entriesFor(hop: Hop): Entry[] {
    return entriesIn(hop).filter(({ marker, key }) => marker !== undefined || !this.outdated.has(lineOf(hop, key)));
  }
}

function subjectOf({ label, hostKeyName }: Hop, keyFingerprint: string): string {
  return `The host key of ${label} (${hostKeyName}, ${keyFingerprint})`;
}

function lineOf({ hostKeyName }: Hop, key: Buffer): string {
  return `${hostKeyName} ${typeOf(key)} ${key.toString('base64')}\n`;
}

/** Returns how it went, as the end of a sentence. */
function record(hop: Hop, key: Buffer): string {
  const [file = '/dev/null'] = hop.knownHostsFiles;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    appendToSshFile(file, lineOf(hop, key));
    return `; recorded in ${file}`;
  } catch (error) {
    return `, and trusted for this run only: ${messageOf(error)}`;
  }
}

/** Takes the host off the lines that name it, which other hosts may share. Returns how it went, as the end of a sentence. */
function erase({ hostKeyName }: Hop, file: string): string {
  const isThisHost = (name: string): boolean => !/[*?!]/.test(name) && namesHost(name, hostKeyName.toLowerCase());
  const before = readSshFile(file) ?? '';
  const after = before.replace(/^[ \t]*([^#@\s]\S*)(.*\r?\n?)/gm, (line, hosts: string, rest: string) => {
    const others = hosts.split(',').filter((name) => !isThisHost(name));
    if (others.join() === hosts) return line;
    return others.length === 0 ? '' : others.join() + rest;
  });
  if (after === before) return `is ignored for this run: ${file} has it under a pattern`;
  try {
    writeFileSync(file, after);
    return `was taken out of ${file}`;
  } catch (error) {
    return `is ignored for this run: ${messageOf(error)}`;
  }
}

function entriesIn({ knownHostsFiles, hostKeyName }: Hop): Entry[] {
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
