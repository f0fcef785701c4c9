import type { EtcdMemberHealth, Filesystem, GuestFacts, K3sRole, ServiceState } from '../../model/guest/facts.js';
import type { EtcdMember } from '../../model/kube/members.js';
import type { Foundation } from '../../model/kubelet/layers.js';
import type { Backup, Snapshot, SnapshotRoom } from '../../model/stored/snapshot.js';
import type { RemoteHost, ServerAddresses } from '../ssh/remote-host.js';
import type { BackupOptions } from './backup.js';
import type { K3sSetup } from './k3s-setup.js';
import type { GuardedFile, ModuleFile } from './kubelet-files.js';

/** k3s under systemd on one node. */
export interface K3sControl {
  state(): Promise<ServiceState>;
  /** Tells one k3s process from the next. */
  invocation(): Promise<string>;
  journalTail(lines: number): Promise<string>;
  /** Only the guard may call this. It resolves when k3s says that it is ready, which it may do just before a crash. */
  restartService(timeoutMs: number): Promise<void>;
  /** Whether systemd has been told never to start it again, neither after an exit nor at a boot. */
  isRetired(): Promise<boolean>;
  /** Sets or clears what `isRetired` reports. It does not stop or start k3s. */
  setRetired(isRetired: boolean): Promise<void>;
  /** Only the guard may call this. */
  stopService(timeoutMs: number): Promise<void>;
}

/** The files that k3s applies from a server's own disk. They can hold secrets. Paths are relative to that directory. */
export interface Manifests {
  /** Without those that k3s writes there itself. */
  list(): Promise<string[]>;
  read(path: string): Promise<string>;
  write(path: string, text: string): Promise<void>;
}

/** The architecture that an image on a node was built for, such as `arm64`; or why the node does not have the image. */
export type ImageReading =
  | { readonly architecture: string; readonly problem?: undefined }
  | { readonly architecture?: undefined; readonly problem: string };

/** One server's operating system. A call that got no answer throws `Unreachable`. */
export interface GuestAccess extends Pick<RemoteHost, 'name' | 'route' | 'forward' | 'disconnect'> {
  /** Throws `NoK3s` on a machine that has none. */
  readSetup(): Promise<K3sSetup>;
  /** Also returns the secrets, by option name. They are needed only to run k3s by hand as its unit would. */
  readSetupAndSecrets(): Promise<{ setup: K3sSetup; secrets: ReadonlyMap<string, string> }>;
  measure(kubeletRoot: string): Promise<GuestFacts>;
  /** `readSetup` and `measure` in one go. */
  survey(): Promise<{ setup: K3sSetup; facts: GuestFacts }>;
  filesystemUnder(path: string): Promise<Filesystem>;
  /** Grows the kubelet's partition and filesystem while they are mounted. It is safe to repeat. */
  growStorage(facts: GuestFacts): Promise<void>;
  etcdHealth(): Promise<EtcdMemberHealth>;
  /** From etcd itself, through this server's k3s. */
  etcdMembers(): Promise<EtcdMember[]>;
  k3s(role: K3sRole): K3sControl;
  manifests(setup: K3sSetup): Manifests;
  /** Pulls the image, unless the node has it already. */
  readImage(setup: K3sSetup, image: string, timeoutMs: number): Promise<ImageReading>;
  /** Our drop-in with the kubelet's settings. */
  dropIn(setup: K3sSetup): GuardedFile;
  /** config.yaml, as kube-hetzner writes it. */
  moduleFile(setup: K3sSetup): ModuleFile;
  readFoundation(setup: K3sSetup, defaultsAreFlags: boolean): Promise<Foundation>;
  snapshotRoom(setup: K3sSetup): Promise<SnapshotRoom>;
  /** The etcd snapshots and copies of SQLite on its disk. k3s need not be running. */
  savedSnapshots(setup: K3sSetup): Promise<Snapshot[]>;
  /** Only the guard may call this, because for SQLite it stops k3s for as long as the copy takes. */
  saveBackup(options: BackupOptions): Promise<Backup>;
  /** Only a restore may call this: it runs the very commands that its dry run prints. */
  rootShell(): RemoteHost;
}

export interface Guests {
  /** Connects to nothing yet. If the settings give no way to that server, this or its first use throws a `UsageError`. */
  of(server: ServerAddresses): GuestAccess;
  /** We have just created this server, so a host key that is on record for its address is an earlier server's. */
  expectNew(server: ServerAddresses): void;
}
