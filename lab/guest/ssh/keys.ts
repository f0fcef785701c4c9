import ssh2 from 'ssh2';

export interface KeyPair {
  /** In OpenSSH's format, with no passphrase. */
  readonly privateKey: string;
  /** `ssh-ed25519 AAAA…` */
  readonly publicKey: string;
}

/** A new ed25519 key. ssh2 cannot parse about 1 in 300 of those it generates, so each is tried first. */
export function generateKeyPair(): KeyPair {
  for (;;) {
    const pair = ssh2.utils.generateKeyPairSync('ed25519');
    const usable = [pair.private, pair.public].every((key) => !(ssh2.utils.parseKey(key) instanceof Error));
    if (usable) return { privateKey: pair.private, publicKey: pair.public.trim() };
  }
}
