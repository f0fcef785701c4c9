import { Failure } from '../util/errors.js';

/** The operator's files cannot be made to say this by an edit of ours. The message says why, and what does work. */
export class Inexpressible extends Failure {}
