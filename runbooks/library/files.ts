// `init`, `assert-plan` and `report`, which work on files rather than on a project's cluster.
import { z } from 'zod';
import { readPlanInput } from '../../clients/project/plan-input.js';
import { findRun, listRuns as runIds, readRunLog } from '../../clients/project/run-logs.js';
import { inspectPlan } from '../../inspector/inspect.js';
import { EXPECTATIONS, type InspectOptions, type Verdict } from '../../inspector/verdict.js';
import * as field from '../../model/cluster/fields.js';
import { parseRunLog } from '../../model/run/log.js';
import { type Report, reportOf } from '../../model/run/report.js';
import {
  type AdoptedProject,
  adoptInto,
  type ClusterRequest,
  createProject,
  type NewProject,
  type ProjectRequest,
} from './create-project.js';
import {
  callback,
  checkOptions,
  COMMON,
  type Consent,
  flag,
  type ProjectOptions,
  risks,
  text,
  texts,
} from './options.js';
import { askScript, settingsOf } from './script.js';

export interface InitOptions extends Omit<ClusterRequest, 'location'> {
  /** Default: nbg1. */
  readonly location?: field.Location;
}

export interface ImportOptions
  extends ProjectRequest, Pick<ProjectOptions, 'kubeconfig' | 'context' | 'onEvent'>, Pick<Consent, 'confirm'> {}

export interface AssertPlanOptions extends Omit<InspectOptions, 'targeted' | 'serverTypes'> {
  /** The output of `show -json`, or a binary plan file. */
  readonly file: string;
  /** Where a binary plan was made. Default: its own directory, or the current one. */
  readonly directory?: string;
}

export interface ReportOptions extends Pick<ProjectOptions, 'directory'> {
  /** Any part of a run's id, or a log's path. Default: the latest run. */
  readonly run?: string;
}

const PROJECT = {
  directory: text,
  name: text.optional(),
  backend: z.strictObject({ type: text, settings: z.record(z.string(), z.json()) }).optional(),
  github: flag,
  terraform: text.optional(),
};

/** Writes a project for a new cluster. Read its `warnings`. */
export async function init(options: InitOptions): Promise<NewProject> {
  checkOptions(
    'init',
    z.strictObject({ ...PROJECT, location: field.location.optional(), allowFrom: texts.optional() }),
    options,
  );
  return createProject({ ...options, location: options.location ?? 'nbg1' });
}

/** Writes a project that adopts the running cluster, as `init --import` does. */
export async function importCluster(options: ImportOptions): Promise<AdoptedProject> {
  const { kubeconfig, context, onEvent } = COMMON;
  checkOptions(
    'importCluster',
    z.strictObject({ ...PROJECT, kubeconfig, context, onEvent, confirm: callback }),
    options,
  );
  const settings = settingsOf({ ...options, directory: '.' });
  return adoptInto(options, {
    settings: {
      ...settings,
      terraform: { ...settings.terraform, binary: options.terraform ?? settings.terraform.binary },
    },
    onNotice: (message) => options.onEvent?.({ type: 'notice', message }),
    confirm: (question) => askScript(options, question),
  });
}

/** Checks a plan file, as the gate does. Look at `passed`. */
export async function assertPlan(options: AssertPlanOptions): Promise<Verdict> {
  const rules = {
    node: text.optional(),
    to: text.optional(),
    allow: texts.optional(),
    allowAttributes: texts.optional(),
  };
  const takes = { file: text, directory: text.optional(), expect: z.enum(EXPECTATIONS), accept: risks, ...rules };
  checkOptions('assertPlan', z.strictObject(takes), options);
  return inspectPlan(await readPlanInput(options.file, { directory: options.directory }), options);
}

/** What a run did, from its log. */
export function report(options: ReportOptions = {}): Report {
  checkOptions('report', z.strictObject({ ...COMMON, run: text.optional() }), options);
  const file = findRun(options.directory ?? '.', options.run);
  return reportOf(parseRunLog(readRunLog(file), file));
}

/** The ids of the project's runs, oldest first. */
export function listRuns(options: Pick<ProjectOptions, 'directory'> = {}): string[] {
  checkOptions('listRuns', z.strictObject(COMMON), options);
  return runIds(options.directory ?? '.');
}
