/** What becomes of an evicted pod's replacement while the pod's node is out. */
export type Prospect =
  /** It finds a node whatever the scheduler does with the others. `to` is the likeliest. */
  | { readonly kind: 'moves'; readonly to: string }
  | { readonly kind: 'unsure'; readonly reason: string; readonly to?: string }
  /** `crowdedOut` means that it would fit somewhere, if not for the other pods of the same drain. */
  | { readonly kind: 'stays'; readonly reason: string; readonly crowdedOut: boolean };

/** The node that the pod is expected on, or undefined if it is expected to wait for its own. */
export function destinationOf(prospect: Prospect | undefined): string | undefined {
  return prospect?.kind === 'stays' ? undefined : prospect?.to;
}
