// The spare's own Node remembers that it is one, and which server it waits for.
import { isDeepStrictEqual } from 'node:util';
import { type Spare, SPARE_ANNOTATION, spareOn } from '../../../model/stored/spare.js';
import { unlessChanged } from '../../engine/journal.js';
import type { NodeHandle } from '../../engine/node.js';
import { done, missing, type Step } from '../../engine/runner.js';
import type { Session } from '../../engine/session.js';

export function recordSpare({ kubernetes }: Session, spare: () => NodeHandle, awaited?: () => Spare['awaited']): Step {
  const wanted = (): string => JSON.stringify({ version: 1, awaited: awaited?.() } satisfies Spare);
  return {
    name: 'record the spare',
    limit: 'answer',
    async check() {
      const recorded = spareOn(await spare().requireNode());
      return isDeepStrictEqual(recorded, JSON.parse(wanted())) ? done() : missing('not recorded');
    },
    async act() {
      const node = await spare().requireNode();
      await unlessChanged(
        node,
        kubernetes.patchMetadata('node', node, { annotations: { [SPARE_ANNOTATION]: wanted() } }),
      );
    },
  };
}
