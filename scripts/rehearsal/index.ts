// `k3s-rescale/rehearsal`. It is apart from the other functions, so that a resize loads nothing of the lab.
import { resolve } from 'node:path';
import { isOk, type Rehearsal } from '../../model/copy/rehearsal.js';
import { text } from '../../runbooks/library/options.js';
import { requestOf, RESIZE_OPTIONS, type ResizeOptions } from '../../runbooks/library/resize.js';
import { scriptQuery } from '../../runbooks/library/script.js';
import { rehearse as rehearseIn } from './rehearse.js';

export type { Rehearsal };

export interface RehearseOptions extends ResizeOptions {
  /** A file in which to keep the copy. Default: it is not kept. */
  readonly save?: string;
}

/** Tries the resize on a local copy of the cluster, which it only reads. `ok` is false where the command exits 1. */
export function rehearse(options: RehearseOptions = {}): Promise<Rehearsal & { readonly ok: boolean }> {
  const takes = { ...RESIZE_OPTIONS, save: text.optional() };
  return scriptQuery({ name: 'rehearse', takes }, options, async (session) => {
    const save = options.save === undefined ? undefined : resolve(options.save);
    const result = await rehearseIn(session, { ...(await requestOf(options)), save });
    return { ok: isOk(result), ...result };
  });
}
