import { KeyObject, webcrypto } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as x509 from '@peculiar/x509';
import { LOOPBACK } from './ports.js';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 86_400_000;

/** PEM text, under the names that Node's TLS options use. */
export interface Pem {
  readonly ca: string;
  readonly cert: string;
  readonly key: string;
}

export interface Credentials {
  readonly pem: Pem;
  readonly files: Pem;
}

/** A new authority, and one certificate that serves on loopback and is also the cluster's administrator. */
export async function createCredentials(directory: string): Promise<Credentials> {
  const [authorityKeys, keys] = await Promise.all([generateKeys(), generateKeys()]);
  const common = {
    issuer: 'CN=lab-ca',
    signingKey: authorityKeys.privateKey,
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + 365 * DAY_MS),
  };
  const authority = await x509.X509CertificateGenerator.create({
    ...common,
    serialNumber: '01',
    subject: common.issuer,
    publicKey: authorityKeys.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });
  const certificate = await x509.X509CertificateGenerator.create({
    ...common,
    serialNumber: '02',
    subject: 'O=system:masters, CN=system:admin',
    publicKey: keys.publicKey,
    extensions: [
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
      new x509.SubjectAlternativeNameExtension([
        { type: 'ip', value: LOOPBACK },
        { type: 'dns', value: 'localhost' },
        { type: 'dns', value: 'kubernetes' },
      ]),
    ],
  });

  const key = KeyObject.from(keys.privateKey).export({ type: 'sec1', format: 'pem' }).toString();
  const pem = { ca: authority.toString('pem'), cert: certificate.toString('pem'), key };
  const files = { ca: join(directory, 'ca.crt'), cert: join(directory, 'lab.crt'), key: join(directory, 'lab.key') };
  for (const part of ['ca', 'cert', 'key'] as const) writeFileSync(files[part], pem[part], { mode: 0o600 });
  return { pem, files };
}

function generateKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
}
