import { Failure } from '../util/errors.js';

/** We cannot edit the operator's files to make this change. The message says why, and what to do instead. */
export class Inexpressible extends Failure {}
