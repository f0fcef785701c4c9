import { mkdir, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Volume } from '../cloud/cloud.js';
import type { KeyPair } from '../guest/ssh/keys.js';
import type { MachineIdentity } from '../machine.js';
import { runProgram } from '../run-program.js';
import { withSystemPath } from './programs.js';

const GIB = 2 ** 30;

const run = (cwd: string, program: string, ...args: string[]): Promise<void> =>
  runProgram(program, args, { cwd, env: withSystemPath(process.env) });

/** A new machine's `disk.img`, and the `seed.iso` from which cloud-init reads its user data, unchanged. */
export async function createDisks(
  directory: string,
  image: string,
  { id, name, userData, sshPublicKeys }: MachineIdentity,
  hostKey: KeyPair,
): Promise<void> {
  const vendorData = { ssh_keys: { ed25519_private: hostKey.privateKey, ed25519_public: hostKey.publicKey } };
  const seed = {
    'user-data': userData,
    'meta-data': stringify({ 'instance-id': String(id), 'local-hostname': name, 'public-keys': sshPublicKeys }),
    'vendor-data': `#cloud-config\n${stringify(vendorData)}`,
  };
  await mkdir(directory, { recursive: true, mode: 0o700 });
  for (const [file, text] of Object.entries(seed)) await writeFile(join(directory, file), text);
  await run(directory, 'genisoimage', '-quiet', '-o', 'seed.iso', '-V', 'cidata', '-J', '-r', ...Object.keys(seed));
  await run(directory, 'cp', '--sparse=always', join(image, 'disk.img'), 'disk.img');
}

/** The files behind the cloud's volumes. Each is made when a machine first needs it, with ext4 on it. */
export class VolumeFiles {
  private readonly files = new Map<number, Promise<string>>();

  constructor(private readonly directory: string) {}

  async of(volume: Volume): Promise<string> {
    const file = this.files.get(volume.id) ?? this.create(volume);
    this.files.set(volume.id, file);
    // It may have grown since it was made.
    await truncate(await file, volume.sizeGb * GIB);
    return file;
  }

  private async create({ id, sizeGb }: Volume): Promise<string> {
    const file = join(this.directory, `${id}.img`);
    await mkdir(this.directory, { recursive: true });
    await writeFile(file, '');
    await truncate(file, sizeGb * GIB);
    // With few inodes, the guest has little to zero after the first mount.
    await run(this.directory, 'mke2fs', '-q', '-t', 'ext4', '-T', 'largefile', '-E', 'lazy_journal_init=1', file);
    return file;
  }
}
