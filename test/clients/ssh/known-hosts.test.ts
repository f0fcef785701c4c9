import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Hop } from '../../../clients/ssh/hop.js';
import { KnownHosts } from '../../../clients/ssh/known-hosts.js';
import { encodeText } from '../../../model/util/decode.js';
import { scratchDirectory } from '../../support/command.js';

const keyOf = (byte: number) => Buffer.concat([Buffer.from('\0\0\0\x0bssh-ed25519\0\0\0\x20'), Buffer.alloc(32, byte)]);

test.each(['utf-8', 'utf-8-bom', 'utf-16le-bom', 'utf-16be-bom'] as const)(
  'a key that is added to a file in %s is remembered by the next run',
  (encoding) => {
    const file = join(scratchDirectory(), 'known_hosts');
    writeFileSync(file, encodeText(`other ssh-ed25519 ${keyOf(1).toString('base64')}\r\n`, encoding));
    const hopTo = (name: string) =>
      ({ label: name, hostKeyName: name, knownHostsFiles: [file], acceptsNewHostKey: true }) as unknown as Hop;
    const run = () => new KnownHosts(() => undefined);

    run().verify(hopTo('node'), keyOf(2));

    expect(() => run().verify(hopTo('node'), keyOf(3))).toThrow(`is not the one in ${file}:2`);
    expect(run().knows(hopTo('other'))).toBe(true);
  },
);
