import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import ssh2, { type ParsedKey } from 'ssh2';
import { SECOND } from '../../model/util/duration.js';
import { UsageError } from '../../model/util/errors.js';
import { NoUsableKey } from './connection.js';
import type { Hop } from './hop.js';
import { readSshFile } from './local-files.js';

/**
 * A key to offer. An encrypted one is offered by its public half, and is decrypted only once a server has accepted
 * that.
 */
export type Identity = { readonly name: string; readonly key: ParsedKey } & (
  { readonly kind: 'private' | 'locked' } | { readonly kind: 'agent'; readonly socket: string }
);

const DEFAULT_FILES = ['id_ed25519', 'id_ecdsa', 'id_rsa'];
const PASSPHRASE_TRIES = 3;
const AGENT_TIMEOUT = 10 * SECOND;
const REMEDY = 'Name the key with ssh.identityFile in rescale.yaml, or load it with ssh-add.';

/** The user's keys, from files and from the agent. A passphrase is asked for once per run. */
export class Keyring {
  private readonly unlocked = new Map<string, ParsedKey>();
  private asking: Promise<unknown> = Promise.resolve();

  constructor(private readonly askPassphrase: ((file: string) => Promise<string>) | undefined) {}

  /** In the order to offer them. Never empty. */
  async identitiesFor(hop: Hop): Promise<Identity[]> {
    const inAgent = await agentIdentities(hop.agentSocket);
    const named = hop.identityFiles.length > 0;
    const files = named
      ? hop.identityFiles
      : DEFAULT_FILES.map((name) => join(homedir(), '.ssh', name)).filter(existsSync);
    const fromFiles: Identity[] = [];
    const problems: string[] = [];
    for (const file of files) {
      try {
        fromFiles.push(await this.identityIn(file, inAgent));
      } catch (error) {
        if (!(error instanceof UsageError)) throw error;
        problems.push(error.message);
      }
    }
    const others = hop.identitiesOnly ? [] : inAgent;
    const all = named ? [...fromFiles, ...others] : [...others, ...fromFiles];
    if (all.length === 0) {
      // A named key that does not exist is a mistake, so no other key is tried in its place.
      const isMissing = hop.identitiesOnly && named && !files.some(existsSync);
      throw new (isMissing ? UsageError : NoUsableKey)(
        problems.join('\n') || `No SSH key for ${hop.label}: none in ~/.ssh, none in an agent. ${REMEDY}`,
      );
    }
    return all.filter((identity, index) => all.findIndex(({ key }) => sameKey(key, identity.key)) === index);
  }

  /** Questions wait their turn, since many nodes are logged in to at once. */
  unlock(file: string): Promise<ParsedKey> {
    const asked = this.asking.then(() => this.unlocked.get(file) ?? this.askUntilUnlocked(file));
    this.asking = asked;
    return asked;
  }

  private async askUntilUnlocked(file: string): Promise<ParsedKey> {
    if (!this.askPassphrase) {
      throw new UsageError(
        `The SSH key ${file} has a passphrase, and there is no terminal to ask on. Load it with ssh-add.`,
      );
    }
    for (let tries = 0; tries < PASSPHRASE_TRIES; tries++) {
      const key = parse(readSshFile(file), await this.askPassphrase(file));
      if (!key) continue;
      this.unlocked.set(file, key);
      return key;
    }
    throw new UsageError(`Wrong passphrase for the SSH key ${file}. Try again, or load it with ssh-add.`);
  }

  private async identityIn(file: string, inAgent: readonly Identity[]): Promise<Identity> {
    const text = readSshFile(file);
    const whole = this.unlocked.get(file) ?? parse(text);
    if (whole?.isPrivateKey()) return { kind: 'private', name: file, key: whole };

    const key = whole ?? embeddedPublicKey(text ?? '') ?? parse(readSshFile(`${file}.pub`));
    const loaded = key && inAgent.find((identity) => sameKey(identity.key, key));
    if (loaded) return { ...loaded, name: file };
    if (text === undefined) throw new UsageError(`The SSH key ${file} does not exist. ${REMEDY}`);
    if (whole) {
      throw new UsageError(
        `${file} is a public key, and no agent holds its private key. Name the private key, or load it with ssh-add.`,
      );
    }
    if (!needsPassphrase(text)) {
      throw new UsageError(
        `${file} is not an SSH key that can be used. Expected an ed25519, ECDSA or RSA key as ssh-keygen writes it; ` +
          'a key on a hardware token needs the ssh program.',
      );
    }
    return key ? { kind: 'locked', name: file, key } : { kind: 'private', name: file, key: await this.unlock(file) };
  }
}

function parse(data: string | Buffer | undefined, passphrase?: string): ParsedKey | undefined {
  if (data === undefined) return undefined;
  const key = ssh2.utils.parseKey(data, passphrase);
  return key instanceof Error ? undefined : key;
}

function needsPassphrase(text: string): boolean {
  const key = ssh2.utils.parseKey(text);
  return key instanceof Error && key.message.includes('no passphrase given');
}

function sameKey(one: ParsedKey, other: ParsedKey): boolean {
  return one.getPublicSSH().equals(other.getPublicSSH());
}

/** OpenSSH's format keeps the public half in the clear, after the cipher, the KDF, its options and a count. */
function embeddedPublicKey(text: string): ParsedKey | undefined {
  const body = /BEGIN OPENSSH PRIVATE KEY-----([^-]+)/.exec(text)?.[1];
  const bytes = Buffer.from(body ?? '', 'base64');
  let offset = 'openssh-key-v1\0'.length;
  for (let field = 0; field < 3 && offset + 4 <= bytes.length; field++) offset += 4 + bytes.readUInt32BE(offset);
  if (offset + 8 > bytes.length) return undefined;
  return parse(bytes.subarray(offset + 8, offset + 8 + bytes.readUInt32BE(offset + 4)));
}

/** An agent that is gone counts as an empty one, as it does for ssh. */
function agentIdentities(socket: string | undefined): Promise<Identity[]> {
  if (socket === undefined) return Promise.resolve([]);
  return new Promise((resolve) => {
    const timer = setTimeout(() => resolve([]), AGENT_TIMEOUT);
    new ssh2.OpenSSHAgent(socket).getIdentities((_error, keys) => {
      clearTimeout(timer);
      resolve(
        ((keys ?? []) as ParsedKey[]).map((key) => ({
          kind: 'agent',
          name: `${key.comment || key.type} (agent)`,
          key,
          socket,
        })),
      );
    });
  });
}
