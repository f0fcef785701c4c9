import { type Concern, refusal } from '../consent/concern.js';
import type { Role } from '../kube/objects.js';
import { type Argument, argumentsFrom } from './arguments.js';
import { judgeList } from './judge.js';
import { valuesIn } from './layers.js';
import type { Values } from './values.js';

export interface KubeletList {
  readonly name: string;
  readonly args: readonly string[] | undefined;
}

/** kube-hetzner's variables, as they bear on one node. */
export interface KubeletLists {
  /** The global list, then the role's. One that the plan does not reveal has no `args`. */
  readonly shared: readonly KubeletList[];
  /** It has no `args` where the module's defaults apply, or the plan does not reveal the pools. */
  readonly pool: KubeletList;
  readonly poolIsKnown: boolean;
  readonly poolWins: boolean;
  readonly isVersion3: boolean;
}

export const POOL_DEFAULT = "kube-hetzner's default for a pool";

/** The lists in the order in which the module will write them. */
export function moduleArguments(lists: KubeletLists, role: Role, memoryGb: number): Argument[] {
  // Assuming a default that would win could refuse a pool that has turned it off.
  const assumed = lists.poolIsKnown || !lists.poolWins ? poolDefaults(lists, role, memoryGb) : [];
  return inOrder(lists, lists.pool.args ? argumentsOf(lists.pool) : argumentsFrom(POOL_DEFAULT, assumed));
}

/** What the operator has written down for this node. */
export function wantedByLists(lists: KubeletLists): Values {
  return valuesIn(inOrder(lists, argumentsOf(lists.pool)));
}

/** `inUse` are the names of flags that the node's kubelet is known to take. */
export function listConcerns(lists: KubeletLists, inUse: readonly string[]): Concern[] {
  const unread = lists.shared.filter(({ args }) => args === undefined);
  return [
    ...unread.map(({ name }) =>
      refusal(
        'list-unreadable',
        `Terraform's plan does not hold the value of ${name}, so it can be neither validated nor verified.`,
        'Write it as a literal list, or as one variable.',
      ),
    ),
    ...judgeList(lists.shared.flatMap(argumentsOf), inUse),
    // The module's own default is a partial reservation, which people copy into their pools.
    ...judgeList(argumentsOf(lists.pool), inUse).filter(({ rule }) => rule !== 'partial-reservation'),
  ];
}

/** What 3.x reserves for Kubernetes on a control plane with this much memory. 2.x always takes the most. */
export function controlPlaneReserve(memoryGb: number): string {
  return `cpu=250m,memory=${memoryGb >= 16 ? '1500Mi' : memoryGb >= 8 ? '1024Mi' : '512Mi'}`;
}

function inOrder({ shared, poolWins }: KubeletLists, pool: readonly Argument[]): Argument[] {
  const others = shared.flatMap(argumentsOf);
  return poolWins ? [...others, ...pool] : [...pool, ...others];
}

function argumentsOf({ name, args = [] }: KubeletList): Argument[] {
  return argumentsFrom(name, args);
}

function poolDefaults({ isVersion3 }: KubeletLists, role: Role, memoryGb: number): string[] {
  const own = role === 'worker' ? 'cpu=50m,memory=300Mi' : controlPlaneReserve(isVersion3 ? memoryGb : Infinity);
  return [`kube-reserved=${own},ephemeral-storage=1Gi`, 'system-reserved=cpu=250m,memory=300Mi'];
}
