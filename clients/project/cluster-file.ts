import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { open, readFile, realpath, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { CLUSTER_FILE, type ClusterConfig, parseCluster } from '../../model/cluster/config.js';
import { type EditTarget, setServerType } from '../../model/cluster/edit.js';
import { decodeText, encodeText } from '../../model/util/decode.js';
import { Failure, messageOf, UsageError } from '../../model/util/errors.js';
import { checkYamlSize } from '../../model/yaml/limits.js';
import type { ClusterSource } from './port.js';

/** A project's cluster.yaml. `text` and `config` follow each `save`. */
export class ClusterFile implements ClusterSource {
  #bytes: Buffer;
  #config: ClusterConfig;

  private constructor(
    readonly path: string,
    bytes: Buffer,
  ) {
    this.#bytes = bytes;
    this.#config = parseCluster(this.text, path);
  }

  /** Undefined when the directory has none. */
  static async open(directory: string): Promise<ClusterFile | undefined> {
    const path = join(directory, CLUSTER_FILE);
    if (!existsSync(path)) return undefined;
    checkYamlSize((await stat(path)).size, path);
    const bytes = await readFile(path).catch((error: unknown) => {
      throw new UsageError(`Cannot read ${path}: ${messageOf(error)}.`);
    });
    return new ClusterFile(path, bytes);
  }

  get text(): string {
    return decodeText(this.#bytes).text;
  }

  get config(): ClusterConfig {
    return this.#config;
  }

  withType(text: string, target: EditTarget, type: string): string {
    return setServerType(text, target, type);
  }

  /** The bytes that `save` would write for this text. */
  encode(text: string): Buffer {
    const { encoding } = decodeText(this.#bytes);
    if (!encodeText(this.text, encoding).equals(this.#bytes)) {
      throw new UsageError(`${this.path} has bytes that are not Unicode, which an edit would lose. Save it as UTF-8.`);
    }
    return encodeText(text, encoding);
  }

  /** Replaces the file in one step, unless someone else has changed it since it was read. */
  async save(text: string): Promise<void> {
    const config = parseCluster(text, this.path);
    const bytes = this.encode(text);
    checkYamlSize(bytes.length, this.path);
    const saved = await replaceFile(this.path, this.#bytes, bytes).catch((error: unknown) => {
      throw new Failure(`Cannot write ${this.path}, so it is as it was: ${messageOf(error)}.`);
    });
    if (!saved) {
      throw new Failure(
        `${this.path} was changed after it was read, and is left as it is. Check it, then run this again.`,
      );
    }
    this.#bytes = bytes;
    this.#config = config;
  }
}

async function replaceFile(path: string, expected: Buffer, bytes: Buffer): Promise<boolean> {
  const target = await realpath(path);
  const { mode, uid, gid } = await stat(target);
  const draft = `${target}.${randomUUID()}.tmp`;
  try {
    const file = await open(draft, 'wx', 0o600);
    try {
      await file.writeFile(bytes);
      // Only root may give a file away, and for root it matters: the owner would be locked out.
      await file.chown(uid, gid).catch(() => undefined);
      await file.chmod(mode);
      await file.sync();
    } finally {
      await file.close();
    }
    if (!(await readFile(target)).equals(expected)) return false;
    await rename(draft, target);
    return true;
  } finally {
    await rm(draft, { force: true });
  }
}
