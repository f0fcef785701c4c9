import { randomBytes } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { parse } from 'yaml';
import { z } from 'zod';
import type { MachineIdentity } from '../machine.js';
import type { GuestFiles } from './files.js';
import type { Image } from './image.js';
import { type Installation, unitFile, unitPath, unitWords } from './k3s/unit.js';

const DEFAULT_VERSION = 'v1.34.3+k3s1';
const DIRECTORIES = [
  'boot/efi',
  'etc/systemd/system',
  'home',
  'opt',
  'run',
  'tmp',
  'usr/local/bin',
  'var/lib',
  'var/tmp',
];

const cloudConfigSchema = z.object({
  write_files: z
    .array(
      z.object({
        path: z.string(),
        content: z.string().default(''),
        encoding: z.string().default(''),
        permissions: z.union([z.number(), z.string().transform((octal) => parseInt(octal, 8))]).default(0o644),
        append: z.boolean().default(false),
      }),
    )
    .default([]),
  runcmd: z.array(z.union([z.string(), z.array(z.coerce.string()).transform((argv) => argv.join(' '))])).default([]),
});

/**
 * Lays out the image and applies the user data's `write_files`. Nothing in it is executed: if it runs k3s's installer,
 * the installer's files are written.
 */
export function firstBoot(files: GuestFiles, image: Image, identity: MachineIdentity): Installation | undefined {
  for (const directory of DIRECTORIES) files.makeDirectories(directory);
  files.makeDirectories('/root', 0o700);
  files.write('/dev/null', '', 0o666);
  files.write('/etc/os-release', image.osRelease);
  files.write('/etc/hostname', `${identity.name}\n`);
  files.write('/etc/machine-id', `${randomBytes(16).toString('hex')}\n`);

  const { write_files: written, runcmd } = readCloudConfig(identity.userData);
  for (const { path, content, encoding, permissions, append } of written) {
    const stored = Buffer.from(content, /b(ase)?64/.test(encoding) ? 'base64' : 'utf8');
    const bytes = encoding.startsWith('gz') ? gunzipSync(stored) : stored;
    files.write(path, append && files.find(path) ? Buffer.concat([files.read(path), bytes]) : bytes, permissions);
  }
  return install(files, [...runcmd, ...written.map(({ path }) => files.text(path))].join('\n'));
}

/** Like cloud-init, this continues the boot if the user data is not a cloud-config that it can read. */
function readCloudConfig(userData: string): z.infer<typeof cloudConfigSchema> {
  try {
    if (userData.startsWith('#cloud-config')) return cloudConfigSchema.parse(parse(userData, { version: '1.1' }));
  } catch {
    // The machine comes up bare, which is how the mistake shows on a real one.
  }
  return { write_files: [], runcmd: [] };
}

function install(files: GuestFiles, script: string): Installation | undefined {
  const [, role, rest = ''] = /\bsh +-s +- +(server|agent)\b(.*)/.exec(script) ?? [];
  if (role !== 'server' && role !== 'agent') return undefined;
  const version = /INSTALL_K3S_VERSION=['"]?(v[\w.+-]+)/.exec(script)?.[1] ?? DEFAULT_VERSION;
  const installation: Installation = { role, version, unit: role === 'server' ? 'k3s.service' : 'k3s-agent.service' };
  // Arguments that a shell would have to work out are left off.
  const args = /^ +--[^$`]*$/.test(rest) ? unitWords(rest.replace(/ *(;|&&|\|\|).*/, '')) : [];
  files.write('/usr/local/bin/k3s', '', 0o755);
  files.write(unitPath(installation), unitFile(installation, args));
  files.write(`${unitPath(installation)}.env`, '', 0o600);
  return installation;
}
