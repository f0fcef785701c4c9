import type { JsonObject } from './json.js';

export type Action = 'no-op' | 'read' | 'create' | 'update' | 'replace' | 'delete' | 'forget' | 'unknown';

/** One entry of `resource_changes` or `resource_drift`. Its values hold secrets in clear: never print them. */
export interface Change {
  readonly address: string;
  /** Empty in the root module. */
  readonly module: string;
  /** False for data sources and ephemeral resources. */
  readonly managed: boolean;
  readonly type: string;
  readonly name: string;
  readonly index: string | number | undefined;
  readonly action: Action;
  readonly reason: string | undefined;
  /** The attributes that force a replacement. */
  readonly replacedBy?: readonly string[];
  readonly previousAddress: string | undefined;
  /** The leftover of a failed replacement. It shares its address with the current object. */
  readonly deposed: boolean;
  readonly importing: boolean;
  readonly before: JsonObject;
  readonly after: JsonObject;
  readonly unknown: unknown;
  readonly sensitive: readonly [before: unknown, after: unknown];
}

/** A `resource` block of the configuration. */
export interface Declaration {
  /** Without instance keys, also of the modules around it. */
  readonly address: string;
  readonly type: string;
  /** Neither it nor a module around it has `count` or `for_each`. */
  readonly single: boolean;
  readonly provisioned: boolean;
}

/** A call of the kube-hetzner module. */
export interface ModuleCall {
  readonly address: string;
  readonly version: string | undefined;
  /** Its kubelet lists and pools, by the names that it declares; `undefined` where the plan does not hold the value. */
  readonly inputs: ReadonlyMap<string, unknown>;
}

/** What the rules need of `show -json`. */
export interface Plan {
  readonly errored: boolean;
  /** OpenTofu, and Terraform before 1.8, write neither of these two. */
  readonly complete: boolean | undefined;
  readonly applyable: boolean | undefined;
  readonly changes: readonly Change[];
  readonly drift: readonly Change[];
  /** The managed objects in the refreshed state. */
  readonly stateAddresses: readonly string[];
  /** The types of the data sources that were read while planning. */
  readonly dataTypes?: readonly string[];
  readonly declarations: readonly Declaration[];
  readonly kubeHetznerCalls: readonly ModuleCall[];
  /** The root module's expressions and its variables' values, unchecked. Both can hold secrets in clear. */
  readonly rootModule: JsonObject;
  readonly variables: JsonObject;
  /** Addresses of changes and actions put off to a later plan. */
  readonly deferred: readonly string[];
  /** Addresses of the provider actions that apply would run. */
  readonly invocations: readonly string[];
  readonly failedChecks: readonly string[];
  /** Non-empty keys that this version does not know, such as `x` or `resource_changes.change.x`. */
  readonly unknownKeys: readonly string[];
}

export function isServer({ managed, type }: Change): boolean {
  return managed && type === 'hcloud_server';
}

/** Deleting a Kubernetes claim deletes the cloud volume behind it, which is in no plan. */
export function isVolume({ managed, type }: Change): boolean {
  return managed && /^(hcloud_volume(_attachment)?|kubernetes_persistent_volume(_claim)?(_v1)?)$/.test(type);
}

export function destroys({ action }: Change): boolean {
  return action === 'delete' || action === 'replace';
}

export function withoutInstanceKeys(address: string): string {
  return address.replace(/\[(?:\d+|"(?:[^"\\]|\\.)*")\]/g, '');
}
