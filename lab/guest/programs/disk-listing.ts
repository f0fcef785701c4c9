import type { Mount, Partition } from '../disk.js';
import type { Options, Process, Program } from '../shell/process.js';
import { columns, rounded, roundedUp } from './format.js';

type Row = Record<string, string | number | boolean | null | (string | null)[]>;

const BYTE_COLUMNS = ['size', 'used', 'avail', 'fssize', 'fsused', 'fsavail'];

export const df: Program = async (process) => {
  const options = process.options('h,human-readable k m P,portability T,print-type B,block-size= output=');
  const unit = Number(options.value('B') ?? (options.has('m') ? 2 ** 20 : 1024));
  if (!(unit > 0)) process.fail(`invalid -B argument '${options.value('B') ?? ''}'`);
  const isHuman = options.has('h');
  const show = (bytes: number): string => (isHuman ? roundedUp(bytes) : String(Math.ceil(bytes / unit)));
  const blocks = options.has('P') ? String(unit) : unit === 1 ? '1B' : rounded(unit);
  const fields: Record<string, [title: string, cell: (mount: Mount) => string]> = {
    source: ['Filesystem    ', ({ partition }) => partition.device],
    fstype: ['Type', ({ type }) => type],
    size: [isHuman ? ' Size' : `${blocks}-blocks`, ({ size }) => show(size)],
    used: [' Used', ({ used }) => show(used)],
    avail: [isHuman || options.has('output') ? 'Avail' : 'Available', ({ available }) => show(available)],
    pcent: [
      options.has('P') ? 'Capacity' : 'Use%',
      ({ used, available }) => `${Math.ceil((100 * used) / (used + available))}%`,
    ],
    target: ['Mounted on', ({ mountPoint }) => mountPoint],
  };
  const names =
    options.value('output')?.split(',') ?? Object.keys(fields).filter((name) => name !== 'fstype' || options.has('T'));
  const chosen = names.map((name) => fields[name] ?? process.fail(`option --output: field '${name}' unknown`));

  const mounts = options.operands.length > 0 ? [] : process.system.disk.mounts();
  const code =
    mounts.length > 0 ? 0 : await process.each(options.operands, '%', (path) => mounts.push(mountUnder(process, path)));
  const rows = [chosen.map(([title]) => title), ...mounts.map((mount) => chosen.map(([, cell]) => cell(mount)))];
  if (mounts.length > 0) process.print(...columns(rows, (index) => /size|used|avail|pcent/.test(names[index] ?? '')));
  return code;
};

export const findmnt: Program = (process) => {
  const options = process.options('J,json b,bytes n,noheadings l,list v,nofsroot f,first-only T,target= o,output=');
  const [target, name] = [options.value('T'), options.operands[0]];
  if (target !== undefined && !process.files.find(target)) return 1;
  const mounts = (target === undefined ? process.system.disk.mounts() : [mountUnder(process, target)]).filter(
    ({ mountPoint, partition }) => name === undefined || name === mountPoint || name === partition.device,
  );
  if (mounts.length === 0) return 1;
  const rows = mounts.map((mount) => ({
    target: mount.mountPoint,
    source: mount.partition.device + (mount.subvolume && !options.has('v') ? `[${mount.subvolume}]` : ''),
    fstype: mount.type,
    fsroot: mount.subvolume ?? '/',
    options: `${mount.readOnly ? 'ro' : 'rw'},relatime`,
    'maj:min': `8:${mount.partition.number}`,
    ...{ size: mount.size, used: mount.used, avail: mount.available },
    'use%': `${Math.round((100 * mount.used) / mount.size)}%`,
  }));
  const shown = rows.map((row) => select(process, options, row, 'target,source,fstype,options'));
  return options.has('J') ? printJson(process, { filesystems: shown }) : printTable(process, options, shown);
};

export const lsblk: Program = (process) => {
  const options = process.options('J,json b,bytes n,noheadings l,list p,paths d,nodeps s,inverse o,output=');
  const { disk } = process.system;
  const describe = (partition: Partition | undefined, branch = ''): Row => {
    const path = partition?.device ?? disk.device;
    const nameOf = (device: string): string => (options.has('p') ? device : device.replace('/dev/', ''));
    const mount = disk.mounts().find((candidate) => candidate.partition === partition);
    const row: Row = {
      ...{ name: branch + nameOf(path), kname: nameOf(path), path, pkname: partition ? nameOf(disk.device) : null },
      ...{ 'maj:min': `8:${partition?.number ?? 0}`, rm: false, ro: false, 'log-sec': 512 },
      ...{ size: (partition ?? disk).bytes, type: partition ? 'part' : 'disk', pttype: 'gpt' },
      ...{ partn: partition?.number ?? null, start: partition ? partition.start / 512 : null },
      ...{
        fstype: mount?.type ?? null,
        mountpoint: mount?.mountPoint ?? null,
        mountpoints: [mount?.mountPoint ?? null],
      },
      ...{ fssize: mount?.size ?? null, fsused: mount?.used ?? null, fsavail: mount?.available ?? null },
    };
    return select(process, options, row, 'name,maj:min,rm,size,ro,type,mountpoints');
  };

  const [device = disk.device] = options.operands;
  const partitions = [...disk.partitions].sort((a, b) => a.number - b.number);
  const top = partitions.find((partition) => partition.device === device);
  if (!top && device !== disk.device) process.fail(`${device}: not a block device`, 32);
  const related = options.has('s') ? (top ? [undefined] : []) : top ? [] : partitions;
  const children = options.has('d') ? [] : related;
  // The tree is drawn in the NAME column, so without that column there is none.
  const isTree = !options.has('l') && 'name' in describe(top) && children.length > 0;
  if (options.has('J')) {
    const below = children.map((child) => describe(child));
    return printJson(process, {
      blockdevices: isTree ? [{ ...describe(top), children: below }] : [describe(top), ...below],
    });
  }
  const branch = (index: number): string => (!isTree ? '' : index === children.length - 1 ? '└─' : '├─');
  return printTable(process, options, [
    describe(top),
    ...children.map((child, index) => describe(child, branch(index))),
  ]);
};

function mountUnder({ files, system }: Process, path: string): Mount {
  files.stat(path);
  return system.disk.mountOf(files.resolve(path));
}

/** The columns that `-o` asks for. */
function select(process: Process, options: Options, row: Row, defaults: string): Row {
  const names = (options.value('o') ?? defaults).replace(/^\+/, `${defaults},`).toLowerCase().split(',');
  const cells = names.map((name): [string, Row[string]] => {
    const value = row[name];
    if (value === undefined) return process.fail(`unknown column: ${name.toUpperCase()}`);
    return [
      name,
      typeof value === 'number' && BYTE_COLUMNS.includes(name) && !options.has('b') ? rounded(value) : value,
    ];
  });
  return Object.fromEntries(cells);
}

function printJson(process: Process, value: object): number {
  return process.print(JSON.stringify(value, null, 3));
}

function printTable(process: Process, options: Options, rows: Row[]): number {
  const names = Object.keys(rows[0] ?? {});
  const cells = rows.map((row) =>
    Object.values(row).map((value) => String(typeof value === 'boolean' ? Number(value) : (value ?? ''))),
  );
  const titles = options.has('n') ? [] : [names.map((name) => name.toUpperCase())];
  return process.print(
    ...columns([...titles, ...cells], (index) => [...BYTE_COLUMNS, 'rm', 'ro'].includes(names[index] ?? '')),
  );
}
