import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { Disk } from './disk.js';
import { GuestFiles } from './files.js';
import { firstBoot } from './first-boot.js';
import type { Guest, GuestEvents, GuestOptions } from './guest-types.js';
import { diskBytes, imageOf } from './image.js';
import { BootstrapData } from './k3s/bootstrap-data.js';
import { loopbackOf } from './k3s/config.js';
import { K3sService } from './k3s/service.js';
import { writeProc } from './proc.js';
import { environmentOf } from './programs/launchers.js';
import { runProgram } from './programs/programs.js';
import { runShell } from './shell/shell.js';
import { Drops } from './ssh/drops.js';
import { listenForSsh, type SshListener } from './ssh/listener.js';
import { serveSession, type Streams } from './ssh/session.js';
import type { System } from './system.js';
import type { Host } from './host.js';

export type { Guest, GuestEvents, GuestOptions } from './guest-types.js';
export { JUMP_USER, type JumpHost, startJumpHost } from './jump-host.js';
export { generateKeyPair, type KeyPair } from './ssh/keys.js';

const BOOT_MS = 120;
const SHUTDOWN_MS = 120;
/** The API and etcd's metrics. */
const FORWARDED_PORTS = [6443, 2381];

/** Puts an operating system on a machine. If the machine is on, it starts to boot: wait for `booted`. */
export async function startGuest(options: GuestOptions): Promise<Guest> {
  const guest = new LabGuest(options);
  await guest.open();
  return guest;
}

class LabGuest extends EventEmitter<GuestEvents> implements Guest {
  sshPort = 0;
  hostKey = '';

  private readonly system: System;
  private ssh: SshListener | undefined;
  private phase: 'off' | 'booting' | 'hung' | 'up' | 'stopping' = 'off';
  private timer: NodeJS.Timeout | undefined;
  private halted = Promise.resolve();
  private drops: Drops | undefined;

  constructor(private readonly options: GuestOptions) {
    super();
    const { machine, faults, runtime } = options;
    const directory = resolve(options.directory);
    mkdirSync(directory, { recursive: true });
    const image = imageOf(machine.identity);
    const hasFault: Host['hasFault'] = (name) => faults.isOn(name, machine.identity.name);
    const disk = new Disk(image, diskBytes(machine.hardware.diskGb), hasFault, ({ mountPoint, size }, by) => {
      this.emit('filesystem-grown', { mountPoint, bytes: size, by });
    });
    const host: Host = {
      machine,
      image,
      files: new GuestFiles(directory, image.isReadOnly),
      disk,
      bootstrapData: options.bootstrapData ?? new BootstrapData(),
      bootId: '',
      hasFault,
    };
    const installation = firstBoot(new GuestFiles(directory), image, machine.identity);
    const k3s =
      installation && runtime && new K3sService(host, installation, runtime, (what) => this.emit('k3s', what));
    this.system = Object.assign(host, { k3s });
  }

  async open(): Promise<void> {
    const { machine, faults, runtime } = this.options;
    this.ssh = await listenForSsh(
      {
        admits: () => this.phase === 'up' && !this.drops?.dropsConnection(),
        authorizedKeys: (user) => (/^[a-z_][\w-]*$/.test(user) ? machine.identity.sshPublicKeys : []),
        forbidsForwarding: !this.system.image.allowsForwarding,
        route: (host, port) => {
          const isOwn = ['127.0.0.1', 'localhost'].includes(host) && FORWARDED_PORTS.includes(port);
          if (isOwn && port === 2381 && loopbackOf(this.system.k3s?.config ?? {}) !== '127.0.0.1') return undefined;
          return isOwn && this.system.k3s ? runtime?.hostPort(port) : this.options.routeToNeighbour?.(host, port);
        },
        serve: (session, user, drop) =>
          serveSession(session, (line, streams) => this.execute(line, user, streams, drop)),
      },
      this.options.sshPort,
    );
    this.sshPort = this.ssh.port;
    this.hostKey = this.ssh.hostKey;
    machine.on('power-on', this.powerOn).on('power-button', this.shutDown).on('power-off', this.goDown);
    faults.setMaxListeners(0).on('change', this.followFaults);
    this.followFaults();
    if (machine.powered) this.powerOn();
  }

  async close(): Promise<void> {
    const { machine, faults } = this.options;
    machine.off('power-on', this.powerOn).off('power-button', this.shutDown).off('power-off', this.goDown);
    faults.off('change', this.followFaults);
    this.goDown();
    await Promise.all([this.halted, this.ssh?.close()]);
  }

  private readonly powerOn = (): void => {
    this.phase = 'booting';
    this.timer = setTimeout(() => this.boot(), this.options.machine.firmwareMs + BOOT_MS);
  };

  private boot(): void {
    const { system } = this;
    this.phase = system.hasFault('never-boots') ? 'hung' : 'up';
    if (this.phase === 'hung') return;
    system.bootId = randomUUID();
    system.disk.nameAtBoot(this.options.hasVolumes?.() ?? false);
    writeProc(new GuestFiles(resolve(this.options.directory)), system);
    system.disk.rescan(diskBytes(system.machine.hardware.diskGb));
    if (!system.files.find('/etc/growroot-disabled')) system.disk.growAtBoot();
    system.k3s?.reload();
    void system.k3s?.start();
    this.emit('booted', system.bootId);
  }

  /** Nothing is listening for the button until the guest is up. */
  private readonly shutDown = (): void => {
    if (this.phase !== 'up' || this.system.hasFault('shutdown-ignored')) return;
    this.goDown();
    this.phase = 'stopping';
    this.timer = setTimeout(() => {
      void this.halted.then(() => {
        if (this.phase === 'stopping') this.options.machine.powerOff('graceful');
      });
    }, SHUTDOWN_MS);
  };

  private readonly goDown = (): void => {
    clearTimeout(this.timer);
    this.ssh?.dropConnections();
    if (this.phase === 'up' && this.system.k3s) this.halted = this.system.k3s.halt();
    this.phase = 'off';
  };

  private readonly followFaults = (): void => {
    const { system } = this;
    if (!system.hasFault('ssh-drops')) this.drops = undefined;
    else this.drops ??= new Drops();
    system.k3s?.faultsChanged();
    if (this.phase === 'up') system.disk.rescan(diskBytes(system.machine.hardware.diskGb));
    if (this.phase === 'hung') this.powerOn();
  };

  private async execute(
    command: string,
    user: string,
    streams: Streams,
    drop: () => void,
  ): Promise<number | undefined> {
    const { system } = this;
    const dropped = this.drops?.dropsCommand();
    if (dropped !== 'before') {
      const env = environmentOf(user);
      system.files.makeDirectories(env.HOME);
      const files = system.files.as(user, env.HOME);
      const exitCode = await runShell(command, { system, files, env, run: runProgram, ...streams });
      this.emit('command', { user, command, exitCode });
      if (!dropped) return exitCode;
    }
    drop();
    return undefined;
  }
}
