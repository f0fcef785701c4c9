import { memoryOf } from '../proc.js';
import type { Program } from '../shell/process.js';
import { rounded } from './format.js';

export const nproc: Program = (process) => {
  process.options('all');
  return process.print(String(process.system.machine.hardware.cores));
};

export const free: Program = (process) => {
  const options = process.options('b,bytes k,kibi m,mebi g,gibi h,human');
  const power = ['b', 'k', 'm', 'g'].findIndex((unit) => options.has(unit));
  const show = (kib: number): string => {
    if (options.has('h')) return kib === 0 ? '0B' : `${rounded(kib * 1024).replace(/(\d\d)\.\d/, '$1')}i`;
    return String(Math.floor((kib * 1024) / 1024 ** (power < 0 ? 1 : power)));
  };
  const row = (title: string, cells: string[]): string =>
    title.padEnd(8) + cells.map((cell) => cell.padStart(12)).join('');
  const memory = memoryOf(process.system);
  return process.print(
    row('', ['total', 'used', 'free', 'shared', 'buff/cache', 'available']),
    row(
      'Mem:',
      [memory.total, memory.total - memory.available, memory.free, 0, memory.cached, memory.available].map(show),
    ),
    row('Swap:', [0, 0, 0].map(show)),
  );
};

export const hostname: Program = (process) => {
  const options = process.options('s,short f,fqdn I,all-ip-addresses');
  const { identity, privateIp } = process.system.machine;
  if (options.operands.length > 0) process.fail('the lab keeps its host names');
  return process.print(options.has('I') ? [identity.publicIp, privateIp].filter(Boolean).join(' ') : identity.name);
};

export const id: Program = (process) => {
  const options = process.options('u,user g,group n,name');
  const [number, name] = [process.isRoot ? 0 : 1000, process.files.user];
  if (options.has('u') || options.has('g')) return process.print(options.has('n') ? name : String(number));
  return process.print(['uid', 'gid', 'groups'].map((kind) => `${kind}=${number}(${name})`).join(' '));
};

export const uname: Program = (process) => {
  const options = process.options('a,all s,kernel-name n,nodename r,kernel-release m,machine o,operating-system');
  const { machine, image } = process.system;
  const m = machine.hardware.architecture === 'arm' ? 'aarch64' : 'x86_64';
  const parts = Object.entries({ s: 'Linux', n: machine.identity.name, r: image.kernel, m, o: 'GNU/Linux' });
  const asked = parts.filter(([letter]) => options.has('a') || options.has(letter));
  return process.print(asked.map(([, text]) => text).join(' ') || 'Linux');
};
