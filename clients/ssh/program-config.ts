import { homedir } from 'node:os';
import { join } from 'node:path';
import { SECOND } from '../../model/util/duration.js';
import { UsageError } from '../../model/util/errors.js';
import type { Hop } from './hop.js';

const DEFAULT_KEYS = ['id_ed25519', 'id_ecdsa', 'id_rsa', 'id_ed25519_sk', 'id_ecdsa_sk'];
const PATHS = ['pkcs11provider', 'securitykeyprovider', 'revokedhostkeys'];

interface MasterFiles {
  readonly socket: string;
  /** Our temporary known_hosts file, to which ssh adds a new key. */
  readonly knownHosts: string;
}

export function keyFilesOf({ identityFiles }: Hop): readonly string[] {
  return identityFiles.length > 0 ? identityFiles : DEFAULT_KEYS.map((name) => join(homedir(), '.ssh', name));
}

/**
 * The whole configuration of one login. The user's is not read again, so that nothing in it can start a forwarding, go
 * into the background, offer a key beside `ssh.identityFile`, or weaken the check of the host key.
 */
export function masterConfig(hop: Hop, files: MasterFiles, limitMs: number, mayAsk: boolean): string {
  const lines = [
    `HostName ${withoutTokens(hop.host)}`,
    `Port ${hop.port}`,
    // Behind a jump host the connection is ours, and comes on stdin and stdout.
    ...(hop.via ? ['ProxyCommand -', 'ProxyUseFdpass no'] : []),
    ...keyFilesOf(hop).map((file) => `IdentityFile ${withoutTokens(file)}`),
    ...hop.certificateFiles.map((file) => `CertificateFile ${withoutTokens(file)}`),
    `IdentitiesOnly ${hop.identitiesOnly ? 'yes' : 'no'}`,
    `IdentityAgent ${withoutTokens(hop.agentSocket ?? 'none')}`,
    `StrictHostKeyChecking ${hop.acceptsNewHostKey ? 'accept-new' : 'yes'}`,
    `UserKnownHostsFile ${withoutTokens(files.knownHosts)}`,
    `GlobalKnownHostsFile ${hop.knownHostsFiles.map(quoted).join(' ')}`,
    'CheckHostIP no',
    'UpdateHostKeys no',
    `BatchMode ${mayAsk ? 'no' : 'yes'}`,
    'PasswordAuthentication no',
    'KbdInteractiveAuthentication no',
    `ConnectTimeout ${Math.ceil(limitMs / SECOND)}`,
    'ServerAliveInterval 5',
    'ServerAliveCountMax 5',
    'ControlMaster yes',
    `ControlPath ${withoutTokens(files.socket)}`,
    'LogLevel DEBUG1',
    ...Object.entries(hop.forProgram).map(
      ([keyword, value]) => `${keyword} ${PATHS.includes(keyword) ? quoted(value) : value}`,
    ),
  ];
  const broken = lines.find((line) => /[\n\r]/.test(line));
  if (broken)
    throw new UsageError(`An SSH setting for ${hop.label} has a line break in it: ${JSON.stringify(broken)}.`);
  return `${lines.join('\n')}\n`;
}

function quoted(word: string): string {
  return `"${word.replace(/["\\]/g, '\\$&')}"`;
}

function withoutTokens(word: string): string {
  return quoted(word.replaceAll('%', '%%'));
}
