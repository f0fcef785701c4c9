import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, existsSync, openSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Duplex, Readable } from 'node:stream';
import { z } from 'zod';
import type { Hardware } from '../machine.js';

interface Launch {
  /** It has `disk.img` and `seed.iso`, and gets `console.log` and `qemu.log`. */
  readonly directory: string;
  /** The directory with the kernel and the initramfs. */
  readonly image: string;
  readonly hardware: Hardware;
  readonly kernelArguments: readonly string[];
  /** Called with each line that the guest writes to its second serial port. */
  readonly onReport: (line: string) => void;
}

/** Apart from the first two, each saves time under emulation. */
const KERNEL_ARGUMENTS = `console=ttyS0 quiet mitigations=off no_timer_check tsc=reliable norandmaps nokaslr
  init_on_alloc=0 audit=0 apparmor=0 selinux=0 cryptomgr.notests noreplace-smp`.split(/\s+/);

const CONSOLE_LINES = 20;

const replySchema = z.object({ id: z.number().optional(), error: z.object({ desc: z.string() }).optional() });

/** One run of a machine, from power-on to power-off. It starts paused, so that devices can be added before `cont`. */
export class Qemu {
  /** The exit code, or null after a signal. */
  readonly ended: Promise<number | null>;
  private readonly process: ChildProcess;
  private readonly monitor: Duplex;
  private readonly waiting = new Map<number, (error?: string) => void>();
  private lastId = 0;

  constructor(launch: Launch) {
    const log = openSync(join(launch.directory, 'qemu.log'), 'a');
    // The kernel ends it with this process, however that ends.
    const command = ['--pdeathsig', 'KILL', 'qemu-system-x86_64', ...argumentsFor(launch)];
    this.process = spawn('setpriv', command, { cwd: launch.directory, stdio: ['ignore', log, log, 'pipe', 'pipe'] });
    closeSync(log);
    this.ended = new Promise((resolve) => this.process.on('exit', resolve));
    this.monitor = this.process.stdio[3] as Duplex;
    onLines(this.monitor, (line) => {
      const { id = 0, error } = replySchema.parse(JSON.parse(line));
      this.waiting.get(id)?.(error?.desc);
      this.waiting.delete(id);
    });
    onLines(this.process.stdio[4] as Readable, launch.onReport);
    void this.send('qmp_capabilities');
  }

  /** Sends a command of QEMU's machine protocol. It does nothing if the machine has ended. */
  send(execute: string, parameters: object = {}): Promise<void> {
    const id = ++this.lastId;
    this.monitor.write(`${JSON.stringify({ execute, arguments: parameters, id })}\n`);
    return new Promise((resolve, reject) => {
      this.waiting.set(id, (error) => (error ? reject(new Error(`QEMU refused ${execute}: ${error}`)) : resolve()));
      void this.ended.then(() => resolve());
    });
  }

  kill(): void {
    this.process.kill('SIGKILL');
  }
}

/** The end of each machine's console. `directory` has one directory per server. */
export function lastConsoleLines(directory: string): string[] {
  return readdirSync(directory)
    .map((id) => ({ id, file: join(directory, id, 'console.log') }))
    .filter(({ file }) => existsSync(file))
    .flatMap(({ id, file }) => [
      `The console of server ${id} ends with:`,
      ...readFileSync(file, 'utf8')
        .trim()
        .split(/\r?\n/)
        .slice(-CONSOLE_LINES)
        .map((line) => `  ${line}`),
    ]);
}

function argumentsFor({ image, hardware, kernelArguments }: Launch): string[] {
  return [
    ['-S', '-nodefaults', '-display', 'none'],
    ['-accel', 'tcg,thread=multi', '-machine', 'pc,memory-backend=ram', '-cpu', 'qemu64', '-smp', `${hardware.cores}`],
    // The host gives only the memory that the guest touches.
    ['-object', `memory-backend-ram,id=ram,size=${hardware.memoryGb}G,reserve=off`],
    ['-kernel', join(image, 'vmlinuz'), '-initrd', join(image, 'initrd')],
    ['-append', [...KERNEL_ARGUMENTS, ...kernelArguments].join(' ')],
    ['-device', 'virtio-rng-pci', '-device', 'virtio-scsi-pci,id=scsi'],
    ['-drive', 'if=none,id=root,file=disk.img,format=raw,cache=unsafe,discard=unmap'],
    ['-device', 'scsi-hd,drive=root,bus=scsi.0,scsi-id=0,lun=0'],
    ['-drive', 'if=virtio,file=seed.iso,format=raw,readonly=on'],
    ['-chardev', 'file,id=console,path=console.log,append=on', '-serial', 'chardev:console'],
    ['-chardev', 'socket,id=monitor,fd=3', '-mon', 'chardev=monitor,mode=control'],
    ['-chardev', 'socket,id=reports,fd=4', '-serial', 'chardev:reports'],
  ].flat();
}

/** A machine that is killed breaks its streams off, which is no error. */
function onLines(input: Readable, listener: (line: string) => void): void {
  createInterface({ input })
    .on('line', listener)
    .on('error', () => undefined);
  input.on('error', () => undefined);
}
