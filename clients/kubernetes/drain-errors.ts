import { isOfAdmission } from '../../model/kube/eviction.js';

/** Why a `kubectl drain` failed. It gives up on a pod at any status but 429, and says so only when it ends. */
interface DrainErrors {
  /** The evictions that may be granted later. Each pod is named as `namespace/name`. */
  readonly denials: readonly { readonly pod: string; readonly reason: string }[];
  /** Its own timeout passed. */
  readonly isLate: boolean;
  readonly otherErrors: readonly string[];
}

/** A webhook's message can have several lines, so an error ends only where the next one begins. */
const NEXT_ERROR = /^(?=error when (?:evicting|waiting for) pod|error: |[IWE]\d{4} )/m;
const OF_A_POD = /^error when (?:evicting pods\/".+?" -n "[^"]+"|waiting for pod ".+? to terminate): /;
const EVICTION = /^error when evicting pods\/"(.+?)" -n "(.+?)": (.*)/;
const TIMED_OUT = /global timeout reached|to terminate: (context deadline|timed out|client rate limiter)/;
const LONGEST_REASON = 600;

export function readDrainErrors(stderr: string): DrainErrors {
  const errors = stderr
    .split(NEXT_ERROR)
    .map((error) =>
      error
        .replace(/^error: /, '')
        .replace(/\s+/g, ' ')
        .trim(),
    )
    .filter((error) => OF_A_POD.test(error));
  const denials = errors.filter(mayPass).flatMap((error) => {
    const [, name, namespace, reason] = EVICTION.exec(error) ?? [];
    return reason ? { pod: `${String(namespace)}/${String(name)}`, reason: reason.slice(0, LONGEST_REASON) } : [];
  });
  const otherErrors = errors.filter((error) => !mayPass(error) && !TIMED_OUT.test(error));
  return { denials, isLate: TIMED_OUT.test(stderr), otherErrors };
}

/** An operator that swaps one budget for another, as Rook does, has both over a pod for a moment. */
function mayPass(error: string): boolean {
  return isOfAdmission(error) || error.includes('more than one PodDisruptionBudget');
}
