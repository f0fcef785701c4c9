/** What a kubelet learns from its host when k3s starts. It does not look again until the next start. */
export interface HostFacts {
  readonly role: 'server' | 'agent';
  readonly bootId: string;
  readonly cores: number;
  readonly memoryKiB: number;
  /** The size of the filesystem under the kubelet. */
  readonly storageBytes: number;
  /** The guest's k3s configuration files, merged. */
  readonly config: Readonly<Record<string, unknown>>;
  /** The kubelet's settings, as its `configz` shows them. */
  readonly kubeletConfig: Readonly<Record<string, unknown>>;
}

/** The cluster's side of one guest's k3s service. The guest calls it; the lab's Kubernetes implements it. */
export interface K3sRuntime {
  /**
   * k3s has started: run this node's kubelet and, on a server, its etcd member and API. `dataDir` is the host path of
   * k3s's `data-dir`. `stop` or `halt` may be called before this has resolved. `exit` ends k3s from within.
   */
  start(host: HostFacts, dataDir: string, exit?: (cause: Error) => void): Promise<void>;
  /** k3s has stopped. Containers keep running. */
  stop(): Promise<void>;
  /** The guest is going down, and its containers with it. */
  halt(): Promise<void>;
  /** Writes a real etcd snapshot to a host path. */
  saveSnapshot(file: string): Promise<void>;
  /** Makes this server the only etcd member, with the snapshot's data if there is one. k3s is stopped meanwhile. */
  resetCluster(dataDir: string, snapshotFile: string | undefined): Promise<void>;
  /** The loopback port that stands for one of the guest's own (6443, 2379, 2381), if something listens there. */
  hostPort(guestPort: number): number | undefined;
  /** One request to the Kubernetes API. Answers `undefined` if there is no such Node. */
  askAboutNode(method: 'GET' | 'PATCH' | 'DELETE', name: string, patch?: object): Promise<object | undefined>;
  /** Whether the kubelet has pulled this image for a pod. */
  hasImage(image: string): boolean;
}
