import * as fs from 'node:fs';
import { join, posix } from 'node:path';
import { getSystemErrorMap } from 'node:util';

type Access = 'look' | 'read' | 'write';

const REASONS: Record<string, string> = {
  EBUSY: 'Device or resource busy',
  EEXIST: 'File exists',
  EISDIR: 'Is a directory',
  ELOOP: 'Too many levels of symbolic links',
  ENAMETOOLONG: 'File name too long',
};

/** A guest's files as one of its users sees them. This is the only place where a guest path becomes a host path. */
export class GuestFiles {
  constructor(
    private readonly root: string,
    private readonly isReadOnly: (path: string) => boolean = () => false,
    readonly user = 'root',
    readonly cwd = '/',
  ) {}

  as(user: string, cwd: string = this.cwd): GuestFiles {
    return new GuestFiles(this.root, this.isReadOnly, user, cwd);
  }

  /** The absolute guest path. `..` stops at the guest's root. */
  resolve(path: string): string {
    return posix.resolve('/', this.cwd, path);
  }

  /** Throws the kernel's error if this user lacks that permission on the path. */
  hostPath(path: string, access: Access = 'look'): string {
    if (path === '' || path.includes('\0')) throw fileError('ENOENT');
    const absolute = this.resolve(path);
    const ownsIt = this.user === 'root' || ['/tmp/', `/home/${this.user}/`].some((to) => `${absolute}/`.startsWith(to));
    let host = this.root;
    let mode = 0o755;
    for (const name of absolute.split('/').filter(Boolean)) {
      if (!ownsIt && !(mode & 0o001)) throw fileError('EACCES');
      host = join(host, name);
      const stats = fs.lstatSync(host, { throwIfNoEntry: false });
      // No program makes links, but a link that was put here from outside must not lead to the host's files.
      if (stats?.isSymbolicLink()) throw fileError('ELOOP');
      mode = stats?.mode ?? 0o755;
    }
    if (access === 'write' && absolute === '/') throw fileError('EBUSY');
    if (access === 'write' && this.isReadOnly(absolute)) throw fileError('EROFS');
    if (!ownsIt && (access === 'write' || (access === 'read' && !(mode & 0o004)))) throw fileError('EACCES');
    return host;
  }

  stat(path: string): fs.Stats {
    return fs.statSync(this.hostPath(path));
  }

  /** Like `stat`, but returns `undefined` instead of throwing. */
  find(path: string): fs.Stats | undefined {
    try {
      return this.stat(path);
    } catch {
      return undefined;
    }
  }

  list(path: string): string[] {
    return fs.readdirSync(this.hostPath(path, 'read')).sort();
  }

  /** The path and all below it, parents first. */
  *walk(path: string, depth = 0): Generator<{ path: string; stats: fs.Stats; depth: number }> {
    const stats = this.stat(path);
    yield { path, stats, depth };
    if (!stats.isDirectory()) return;
    for (const name of this.list(path)) yield* this.walk(`${path.replace(/\/$/, '')}/${name}`, depth + 1);
  }

  read(path: string): Buffer {
    return fs.readFileSync(this.hostPath(path, 'read'));
  }

  /** A file's text, if there is such a file. */
  text(path: string): string | undefined {
    return this.find(path)?.isFile() ? this.read(path).toString() : undefined;
  }

  /** Opens a file for writing. The caller closes the descriptor. */
  open(path: string, append: boolean): number {
    if (this.resolve(path) === '/dev/null') return fs.openSync('/dev/null', 'w');
    const host = this.hostPath(path, 'write');
    const isNew = !fs.existsSync(host);
    const descriptor = fs.openSync(host, append ? 'a' : 'w');
    if (isNew) fs.fchmodSync(descriptor, 0o644);
    return descriptor;
  }

  /** Replaces what is in a file, which keeps its mode. */
  overwrite(path: string, content: Uint8Array): void {
    const descriptor = this.open(path, false);
    try {
      fs.writeFileSync(descriptor, content);
    } finally {
      fs.closeSync(descriptor);
    }
  }

  /** Writes a whole file, and any directories that lead to it. */
  write(path: string, content: string | Uint8Array, mode = 0o644): void {
    this.makeDirectories(posix.dirname(this.resolve(path)));
    fs.writeFileSync(this.hostPath(path, 'write'), content);
    this.chmod(path, mode);
  }

  makeDirectory(path: string, mode = 0o755): void {
    fs.mkdirSync(this.hostPath(path, 'write'));
    this.chmod(path, mode);
  }

  makeDirectories(path: string, mode?: number): void {
    if (this.find(path)?.isDirectory()) return;
    const absolute = this.resolve(path);
    if (absolute === '/') throw fileError('ENOENT');
    this.makeDirectories(posix.dirname(absolute));
    this.makeDirectory(path, mode);
  }

  /** The owner keeps its rights, as root would, and no special bit reaches the host. */
  chmod(path: string, mode: number): void {
    const host = this.hostPath(path, 'write');
    fs.chmodSync(host, (mode & 0o777) | (fs.statSync(host).isDirectory() ? 0o700 : 0o600));
  }

  rename(from: string, to: string): void {
    fs.renameSync(this.hostPath(from, 'write'), this.hostPath(to, 'write'));
  }

  remove(path: string): void {
    fs.rmSync(this.hostPath(path, 'write'), { recursive: true, force: true });
  }
}

export function fileError(code: string): NodeJS.ErrnoException {
  return Object.assign(new Error(code), { code });
}

/** A file error in libc's words, which unlike Node's do not name the host's path. Other errors are rethrown. */
export function reason(error: unknown): string {
  const { code = '' } = error as NodeJS.ErrnoException;
  const text = REASONS[code] ?? [...getSystemErrorMap().values()].find(([name]) => name === code)?.[1];
  if (text === undefined || code === 'EPIPE') throw error;
  return text.charAt(0).toUpperCase() + text.slice(1);
}
