import { existsSync } from 'node:fs';
import { connect } from 'node:net';
import { SECOND } from '../../model/util/duration.js';
import type { Hop } from './hop.js';
import type { KnownHosts } from './known-hosts.js';
import { readSshFile } from './local-files.js';
import { keyFilesOf } from './program-config.js';

const KEYWORDS = [
  'ProxyCommand',
  'PKCS11Provider',
  'KnownHostsCommand',
  'RevokedHostKeys',
  'VerifyHostKeyDNS',
  'BindAddress',
  'BindInterface',
];
const SECURITY_KEY = /sk-(ssh-ed25519|ecdsa-sha2-nistp256)(-cert-v01)?@openssh\.com/;
const REQUEST_IDENTITIES = Buffer.of(0, 0, 0, 1, 11);

export interface Needs {
  /** What ssh2 cannot do, as a message would name it. */
  readonly program: readonly string[];
  /** A device signs one login at a time. */
  readonly mayUseDevice: boolean;
}

/** What can be told before connecting. It saves a refused login, which a server may count against us. */
export async function needsOf(hop: Hop, knownHosts: KnownHosts): Promise<Needs> {
  const files = keyFilesOf(hop);
  const inAgent = hop.identitiesOnly ? '' : await agentListing(hop.agentSocket);
  const hasCertificate =
    hop.certificateFiles.length > 0 ||
    files.some((file) => file.endsWith('-cert.pub') || existsSync(`${file.replace(/\.pub$/, '')}-cert.pub`)) ||
    inAgent.includes('-cert-v01@openssh.com');
  const hasSecurityKey = files.some(isSecurityKey);
  return {
    program: [
      ...KEYWORDS.filter((keyword) => !/^(no|false)$/i.test(hop.forProgram[keyword.toLowerCase()] ?? 'no')),
      ...(hasCertificate ? ['a certificate'] : []),
      ...(hasSecurityKey && hop.identityFiles.length > 0 ? ['a security key'] : []),
      ...(knownHosts.hasAuthority(hop) ? ['@cert-authority'] : []),
    ],
    mayUseDevice: hasSecurityKey || SECURITY_KEY.test(inAgent) || hop.forProgram.pkcs11provider !== undefined,
  };
}

/** The type is in the clear, also in a private key that has a passphrase. */
function isSecurityKey(file: string): boolean {
  try {
    const text = readSshFile(file) ?? '';
    return SECURITY_KEY.test(text + Buffer.from(text.replace(/-----.*-----/g, ''), 'base64').toString('latin1'));
  } catch {
    return false;
  }
}

/** The agent's list as it sends it, since ssh2 drops the keys that it cannot use. */
function agentListing(path: string | undefined): Promise<string> {
  if (path === undefined) return Promise.resolve('');
  return new Promise((resolve) => {
    let reply = Buffer.alloc(0);
    const socket = connect(path).setTimeout(2 * SECOND);
    for (const event of ['error', 'timeout']) socket.on(event, () => socket.destroy());
    socket.on('close', () => resolve(reply.toString('latin1')));
    socket.on('data', (chunk: Buffer) => {
      reply = Buffer.concat([reply, chunk]);
      if (reply.length >= 4 && reply.length >= 4 + reply.readUInt32BE()) socket.destroy();
    });
    socket.write(REQUEST_IDENTITIES);
  });
}
