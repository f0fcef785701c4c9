import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { type Snapshot, type SnapshotCheck, snapshotsAmong } from '../../model/stored/snapshot.js';
import { decodeText } from '../../model/util/decode.js';
import { verifyCopy } from '../guest/local-copies.js';
import type { SnapshotFiles } from './port.js';

/** Inside the project, private to the user and ignored by git. */
const SNAPSHOT_DIRECTORY = join('.k3s-rescale', 'snapshots');

export class SnapshotDirectory implements SnapshotFiles {
  readonly directory: string;
  private scratch: string | undefined;

  constructor(project: string) {
    this.directory = join(project, SNAPSHOT_DIRECTORY);
  }

  names(): string[] {
    return existsSync(this.directory) ? readdirSync(this.directory) : [];
  }

  copies(): Snapshot[] {
    return snapshotsAmong(this.names()).flatMap((name) => {
      const path = join(this.directory, name);
      const stats = statSync(path, { throwIfNoEntry: false });
      return stats?.isFile() ? { name, path, bytes: stats.size } : [];
    });
  }

  fileAt(path: string): string | undefined {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ? resolve(path) : undefined;
  }

  tokenOf(file: string): string | undefined {
    const token = existsSync(`${file}.token`) ? decodeText(readFileSync(`${file}.token`)).text.trim() : '';
    return token === '' ? undefined : token;
  }

  scratchFile(name: string): string {
    this.scratch ??= mkdtempSync(join(tmpdir(), 'k3s-rescale-restore-'));
    return join(this.scratch, name);
  }

  verify(file: string): Promise<SnapshotCheck & { readonly path: string }> {
    return verifyCopy(file, this.scratchFile('unzipped'));
  }

  removeScratch(): void {
    if (this.scratch !== undefined) rmSync(this.scratch, { recursive: true, force: true });
  }
}
