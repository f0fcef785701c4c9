import { createHash, randomBytes } from 'node:crypto';

/** etcd ends each snapshot with its SHA-256. */
export const DIGEST_BYTES = 32;

/** What k3s keeps in the datastore beside the cluster's objects. */
export interface Bootstrap {
  /** The token password that it is encrypted with. */
  readonly password: string;
  /** The hash of the cluster's CA on a real server. */
  readonly authority: string;
}

/** The lab's etcd holds no such data, so this remembers it for every cluster that is founded, and for every snapshot. */
export class BootstrapData {
  private readonly founded = new Set<string>();
  private readonly latest = new Map<string, Bootstrap>();
  private readonly bySnapshot = new Map<string, Bootstrap>();

  /** A second cluster with the same token has another CA. */
  found(password: string): Bootstrap {
    if (this.founded.has(password)) this.latest.set(password, { password, authority: randomBytes(32).toString('hex') });
    this.founded.add(password);
    return this.join(password);
  }

  /** A server may come to join before the first has started. */
  join(password: string): Bootstrap {
    const authority = createHash('sha256').update(`ca ${password}`).digest('hex');
    return this.latest.get(password) ?? { password, authority };
  }

  noteSnapshot(data: Buffer, bootstrap: Bootstrap): void {
    this.bySnapshot.set(digestOf(data), bootstrap);
  }

  inSnapshot(data: Buffer): Bootstrap | undefined {
    return this.bySnapshot.get(digestOf(data));
  }

  noteRestore(bootstrap: Bootstrap): void {
    this.latest.set(bootstrap.password, bootstrap);
  }
}

function digestOf(snapshot: Buffer): string {
  return snapshot.subarray(-DIGEST_BYTES).toString('hex');
}
