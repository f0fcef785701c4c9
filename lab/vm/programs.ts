import { delimiter } from 'node:path';
import { findOnPath } from '../programs/find.js';

/** Each program of the host's that virtual machines need, with the Debian package that has it. */
const TO_RUN = {
  'qemu-system-x86_64': 'qemu-system-x86',
  genisoimage: 'genisoimage',
  mke2fs: 'e2fsprogs',
  setpriv: 'util-linux',
};
const TO_BUILD = { mmdebstrap: 'mmdebstrap', fakeroot: 'fakeroot', fakechroot: 'fakechroot', sfdisk: 'fdisk' };

/** The disk tools are in sbin, which an ordinary user's PATH lacks. */
export function withSystemPath(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return { ...env, PATH: [env.PATH, '/usr/sbin', '/sbin'].join(delimiter) };
}

export function requireHostPrograms(env: NodeJS.ProcessEnv, mustBuild: boolean): void {
  if (process.platform !== 'linux' || process.arch !== 'x64') {
    throw new Error('Virtual machines need Linux on x86-64. Leave out --nodes vm to use simulated nodes.');
  }
  const missing = Object.entries({ ...TO_RUN, ...(mustBuild && TO_BUILD) }).filter(
    ([name]) => findOnPath(name, withSystemPath(env)).length === 0,
  );
  if (missing.length === 0) return;
  throw new Error(
    `Virtual machines need ${missing.map(([name]) => name).join(', ')}, which this machine lacks. On Debian or Ubuntu, run:\n` +
      `  sudo apt-get install --no-install-recommends ${missing.map(([, from]) => from).join(' ')}`,
  );
}
