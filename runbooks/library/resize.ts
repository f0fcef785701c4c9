// `plan`, `apply`, `prepare`, `finish` and `abort`.
import { z } from 'zod';
import { readPlanInput } from '../../clients/project/plan-input.js';
import { parseTypeList } from '../../model/hetzner/server-types.js';
import { counted } from '../../model/util/text.js';
import type { NodeResult, RunPlan } from '../engine/events.js';
import type { Procedure, Request } from '../engine/procedure.js';
import { perform } from '../procedures/perform.js';
import { abort as abortProcedure } from '../procedures/resize/abort.js';
import { applyWhenInStock } from '../procedures/resize/await-stock.js';
import { finish as finishProcedure } from '../procedures/resize/finish.js';
import { prepare as prepareProcedure } from '../procedures/resize/prepare.js';
import { reviewResizes } from '../procedures/resize/review.js';
import { type Consent, flag, type NodeSelection, type RiskOptions, SELECTION, text, texts } from './options.js';
import { withRemarks } from './performed.js';
import { scriptQuery, scriptRun } from './script.js';

export interface ResizeOptions extends RiskOptions, NodeSelection {
  /** A type, or several with commas in order of preference. Default: the type that the configuration has for each node. */
  readonly to?: string;
  /** How long to wait for a type that is sold out, in milliseconds. Default: such a type is refused. */
  readonly waitForStockMs?: number;
  /** Lets `to` and `keepDisk` edit your own Terraform files. Default: only cluster.yaml is edited. */
  readonly write?: boolean;
  /** Makes the configuration keep each resized server's disk. Default: as the configuration says. */
  readonly keepDisk?: boolean;
  /** Refuses if more resizes than this are pending. Default: no limit. */
  readonly maxNodes?: number;
  /** How many workers may be out at a time. Default: 1. */
  readonly maxUnavailable?: number;
  /** Server attributes that may change together with the type. Default: none. */
  readonly allowAttributes?: readonly string[];
  /** A plan file. The run is refused unless it has the same resizes. */
  readonly reviewedPlan?: string;
}

export interface NodeOptions extends RiskOptions, Consent {
  /** A server's name, or `POOL/KEY`. */
  readonly node: string;
}

export interface PreparedNode {
  readonly node: string;
  /** The type that your deploy must give it. */
  readonly to: string;
}

export const RESIZE_OPTIONS = {
  ...SELECTION,
  to: text.optional(),
  waitForStockMs: z.number().min(0).or(z.literal(Infinity)).optional(),
  write: flag,
  keepDisk: flag,
  maxNodes: z.int().min(0).or(z.literal(Infinity)).optional(),
  maxUnavailable: z.int().min(1).optional(),
  allowAttributes: texts.optional(),
  reviewedPlan: text.optional(),
};

/** What `resize` would do, and all that it would refuse. It changes nothing. */
export function planResize(options: ResizeOptions = {}): Promise<RunPlan> {
  const called = { name: 'planResize', takes: RESIZE_OPTIONS, ignoresUnknown: true };
  return scriptQuery(called, options, async (session) => (await reviewResizes(session, await requestOf(options))).plan);
}

/** Resizes one node at a time, as `apply` does. After any failure, call it again. */
export function resize(options: ResizeOptions & Consent): Promise<NodeResult[]> {
  const called = {
    name: 'resize',
    command: 'apply',
    takes: RESIZE_OPTIONS,
    ignoresUnknown: true,
    summary: describeResizes,
  };
  return scriptRun(called, options, async (session) => {
    const request = await requestOf(options);
    return (await withRemarks(session, applyWhenInStock(session, request))).nodes;
  });
}

/** Drains a node and shuts it down, for a script that runs the deploy itself. Always call `finish` afterwards. */
export function prepare(options: NodeOptions & Pick<ResizeOptions, 'allowAttributes'>): Promise<PreparedNode> {
  const takes = { node: text, allowAttributes: RESIZE_OPTIONS.allowAttributes };
  const summary = ({ node }: PreparedNode): string => `${node} is drained, and its server is off.`;
  return scriptRun({ name: 'prepare', command: 'prepare', takes, summary }, options, async (session) => {
    const request = { names: [options.node], allowAttributes: options.allowAttributes };
    const { finished } = await withRemarks(session, perform(session, prepareProcedure, request));
    const [node = options.node, to = ''] = finished.flatMap(({ job }) => [job.target.name, job.goal.to]);
    return { node, to };
  });
}

/** After that deploy: verifies the node and puts it back in service. */
export function finish(options: NodeOptions): Promise<NodeResult[]> {
  return handBack('finish', finishProcedure, options);
}

/** Puts a node back in service at whatever type it has. */
export function abort(options: NodeOptions): Promise<NodeResult[]> {
  return handBack('abort', abortProcedure, options);
}

function handBack(name: string, procedure: Procedure, options: NodeOptions): Promise<NodeResult[]> {
  const summary = (nodes: NodeResult[]): string => `Done: ${nodes.map(({ node }) => node).join(', ')} verified.`;
  return scriptRun({ name, command: name, takes: { node: text }, summary }, options, async (session) => {
    return (await withRemarks(session, perform(session, procedure, { names: [options.node] }))).nodes;
  });
}

export async function requestOf(options: ResizeOptions): Promise<Request> {
  const {
    nodes: names = [],
    role,
    maxNodes,
    maxUnavailable,
    write,
    keepDisk,
    waitForStockMs,
    allowAttributes,
  } = options;
  const to = options.to === undefined ? undefined : parseTypeList(options.to);
  const reviewed = options.reviewedPlan === undefined ? undefined : await readPlanInput(options.reviewedPlan);
  return { names, role, to, maxNodes, maxUnavailable, write, keepDisk, waitForStockMs, allowAttributes, reviewed };
}

function describeResizes(nodes: readonly NodeResult[]): string {
  if (nodes.length === 0) return 'No resize is pending, so nothing was changed.';
  // A node can have two turns in one run.
  const count = (some: readonly NodeResult[]): number => new Set(some.map(({ node }) => node)).size;
  const resized = count(nodes.filter(({ before, after }) => before.type !== after.type));
  const work = Object.entries({ resized, repaired: count(nodes) - resized }).filter(([, total]) => total > 0);
  return `Done: ${work.map(([what, total]) => `${counted(total, 'node')} ${what}`).join(' and ')}, and verified.`;
}
