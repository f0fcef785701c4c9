// `replace`, `retire` and `scale`, each with its dry run.
import { z } from 'zod';
import { parseTypeList } from '../../model/hetzner/server-types.js';
import { tallyFates } from '../../model/run/fate.js';
import { UsageError } from '../../model/util/errors.js';
import type { NodeResult, RunPlan } from '../engine/events.js';
import type { Request } from '../engine/procedure.js';
import { perform } from '../procedures/perform.js';
import * as procedures from '../procedures/turnover/commands.js';
import { reviewMoves } from '../procedures/turnover/review.js';
import { type Consent, flag, type RiskOptions, text, texts } from './options.js';
import { withRemarks } from './performed.js';
import { scriptQuery, scriptRun } from './script.js';

interface TurnoverOptions extends RiskOptions {
  /** Lets it edit your own Terraform files. Default: only cluster.yaml is edited. */
  readonly write?: boolean;
}

export interface RetireOptions extends TurnoverOptions {
  /** At least one server's name or `POOL/KEY`. `replace` takes pools too. */
  readonly nodes: readonly string[];
}

export interface ReplaceOptions extends RetireOptions {
  /** The type of the new servers. */
  readonly to: string;
}

/** Give both or neither. With neither, it carries out the additions and removals that the configuration has pending. */
export interface ScaleOptions extends TurnoverOptions {
  readonly pool?: string;
  readonly count?: number;
}

interface Turnover<Options> {
  readonly procedure: procedures.TurnoverProcedure;
  readonly takes: z.ZodRawShape;
  readonly requestOf: (options: Options) => Request;
}

const REPLACE: Turnover<ReplaceOptions> = {
  procedure: procedures.replace,
  takes: { nodes: texts.min(1), to: text, write: flag },
  requestOf: ({ nodes, to, write }) => ({ names: nodes, to: parseTypeList(to), write }),
};

const RETIRE: Turnover<RetireOptions> = {
  procedure: procedures.retire,
  takes: { nodes: texts.min(1), write: flag },
  requestOf: ({ nodes, write }) => ({ names: nodes, write }),
};

const SCALE: Turnover<ScaleOptions> = {
  procedure: procedures.scale,
  takes: { pool: text.optional(), count: z.int().min(0).max(1000).optional(), write: flag },
  requestOf({ pool, count, write }) {
    if ((pool === undefined) !== (count === undefined)) {
      throw new UsageError('Give both "pool" and "count", or neither. Nothing was changed.');
    }
    return { names: pool === undefined ? [] : [pool], count, write };
  },
};

/** What `replace` would do, cost and refuse. It changes nothing. */
export function planReplace(options: ReplaceOptions): Promise<RunPlan> {
  return plan('planReplace', REPLACE, options);
}

/** Puts a new server in the place of each node, and deletes the old one. */
export function replace(options: ReplaceOptions & Consent): Promise<NodeResult[]> {
  return carryOut(REPLACE, options);
}

/** What `retire` would do, save and refuse. It changes nothing. */
export function planRetire(options: RetireOptions): Promise<RunPlan> {
  return plan('planRetire', RETIRE, options);
}

/** Drains each node, takes it out of the cluster and deletes its server. */
export function retire(options: RetireOptions & Consent): Promise<NodeResult[]> {
  return carryOut(RETIRE, options);
}

/** What `scale` would do, cost and refuse. It changes nothing. */
export function planScale(options: ScaleOptions = {}): Promise<RunPlan> {
  return plan('planScale', SCALE, options);
}

/** Gives a pool more or fewer nodes, one at a time. */
export function scale(options: ScaleOptions & Consent): Promise<NodeResult[]> {
  return carryOut(SCALE, options);
}

function plan<Options extends RiskOptions>(
  name: string,
  { procedure, takes, requestOf }: Turnover<Options>,
  options: Options,
): Promise<RunPlan> {
  return scriptQuery({ name, takes }, options, async (session) => {
    return (await reviewMoves(session, requestOf(options), procedure.choose)).plan;
  });
}

function carryOut<Options extends RiskOptions>(
  { procedure, takes, requestOf }: Turnover<Options>,
  options: Options & Consent,
): Promise<NodeResult[]> {
  const { command } = procedure;
  const summary = (nodes: NodeResult[]): string =>
    nodes.length > 0 ? `Done: ${tallyFates(nodes)}, and verified.` : 'No server had to be added or removed.';
  return scriptRun({ name: command, command, takes, summary }, options, async (session) => {
    return (await withRemarks(session, perform(session, procedure, requestOf(options)))).nodes;
  });
}
