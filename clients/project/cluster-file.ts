import { existsSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { CLUSTER_FILE, type ClusterConfig, parseCluster } from '../../model/cluster/config.js';
import { type NodesOfPool, setServerType } from '../../model/cluster/edit.js';
import { changeNodes, type NodesChange } from '../../model/cluster/membership.js';
import { decodeText } from '../../model/util/decode.js';
import { messageOf, UsageError } from '../../model/util/errors.js';
import { checkYamlSize } from '../../model/yaml/limits.js';
import { encodeLike, replaceFile } from '../workstation/replace-file.js';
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

  withType(text: string, target: NodesOfPool, type: string): string {
    return setServerType(text, target, type);
  }

  withNodes(text: string, change: NodesChange): string {
    return changeNodes(text, change);
  }

  /** The bytes that `save` would write for this text. */
  encode(text: string): Buffer {
    return encodeLike(this.path, this.#bytes, text);
  }

  /** Replaces the file in one step, unless someone else has changed it since it was read. */
  save(text: string): Promise<void> {
    return Promise.resolve().then(() => {
      const config = parseCluster(text, this.path);
      const bytes = this.encode(text);
      checkYamlSize(bytes.length, this.path);
      replaceFile(this.path, this.#bytes, bytes);
      this.#bytes = bytes;
      this.#config = config;
    });
  }
}
