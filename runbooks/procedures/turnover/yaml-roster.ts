import type { Checkout, ClusterSource } from '../../../clients/project/port.js';
import { poolKeyAt } from '../../../inspector/servers.js';
import type { ClusterConfig } from '../../../model/cluster/config.js';
import { configAfter, nextEntry, type NodesChange } from '../../../model/cluster/membership.js';
import { bootstrapNode, clusterNodes, logicalId, nodeId, poolKeys } from '../../../model/cluster/nodes.js';
import { Failure } from '../../../model/util/errors.js';
import { poolIn } from '../../fleet/select.js';
import type { Edit, Entry, Pool, Roster, Undo } from './roster.js';

export class YamlRoster implements Roster {
  /** `takenIps` are the private addresses of all servers, also of those that the file does not have. */
  constructor(
    private readonly project: Checkout,
    private readonly file: ClusterSource,
    private readonly takenIps: readonly string[],
    private readonly text = file.text,
    private readonly config: ClusterConfig = file.config,
  ) {}

  get bootstrap(): string | undefined {
    return bootstrapNode(this.config)?.address;
  }

  get k3sVersion(): string {
    return this.config.k3sVersion;
  }

  get isEdited(): boolean {
    return this.text !== this.file.text;
  }

  poolAt(address: string): Pool | undefined {
    return this.poolNamed(poolIn(poolKeyAt(address)) ?? '');
  }

  poolNamed(pool: string): Pool | undefined {
    const { config, takenIps } = this;
    const settings = Object.hasOwn(config.pools, pool) ? config.pools[pool] : undefined;
    const addressOf = (key: string): string => `hcloud_server.${logicalId({ pool, key })}`;
    return (
      settings && {
        isCount: false,
        addresses: poolKeys(settings).map(addressOf),
        next: (like, occupied) => {
          const avoidKeys = occupied.flatMap((each) =>
            poolKeyAt(each)?.startsWith(`${pool}/`) ? this.refOf(each).key : [],
          );
          return addressOf(nextEntry(config, pool, { like: like && this.refOf(like).key, takenIps, avoidKeys }).key);
        },
      }
    );
  }

  entryAt(address: string): Entry {
    const node = clusterNodes(this.config).find((each) => each.address === address);
    return node ? { name: node.name, type: node.serverType, role: node.role, location: node.location } : {};
  }

  with(edit: Edit): Roster {
    const change = this.changeFor(edit);
    const text = this.file.withNodes(this.text, change);
    return new YamlRoster(this.project, this.file, this.takenIps, text, configAfter(this.config, change));
  }

  describe(): ReturnType<Roster['describe']> {
    const { file, text: after } = this;
    return { edit: this.isEdited ? { file: file.path, before: file.text, after } : undefined };
  }

  obstacle(): undefined {
    return undefined;
  }

  async save(): Promise<Undo> {
    const before = this.file.text;
    const undo = (): Promise<void> => this.project.edit(before);
    await this.project.edit(this.text).catch(async (error: unknown) => {
      // The file is saved before it is synthesised.
      if (this.file.text !== before) await undo();
      throw error;
    });
    return undo;
  }

  private changeFor(edit: Edit): NodesChange {
    const ref = this.refOf(edit.address);
    if (edit.kind === 'bootstrap') return { kind: 'bootstrap', to: nodeId(ref) };
    if (edit.kind === 'remove') return { kind: 'remove', ...ref };
    if (edit.kind !== 'add') throw new TypeError('A node of cluster.yaml is never recreated under its own key.');
    const options = { like: edit.like && this.refOf(edit.like).key, type: edit.type, takenIps: this.takenIps };
    return { kind: 'add', ...ref, entry: nextEntry(this.config, ref.pool, options).entry };
  }

  private refOf(address: string): { pool: string; key: string } {
    const [pool = '', key] = poolKeyAt(address)?.split('/') ?? [];
    if (key !== undefined && Object.hasOwn(this.config.pools, pool)) return { pool, key };
    throw new Failure(
      `${address} is not in cluster.yaml. Make the edit in your own code, then run "k3s-rescale scale" to carry it out.`,
    );
  }
}
