// Runs work for a script, as scripts/cli/run-session.ts does for a terminal.
import { z } from 'zod';
import { absolutePath, programPath, readSettings } from '../../clients/project/settings-file.js';
import type { Settings } from '../../model/settings/settings.js';
import { Failure, messageOf, Stopped } from '../../model/util/errors.js';
import { callback, checkOptions, COMMON, type Consent, type RiskOptions } from './options.js';
import { type Caller, query, recordedRun, type Work } from './run.js';

type Options = RiskOptions & Partial<Consent>;

interface LibraryFunction {
  readonly name: string;
  /** Its options, besides the common ones. */
  readonly takes?: z.ZodRawShape;
  /** Release 0.1.0 ignored options that it did not know, so its functions still do. */
  readonly ignoresUnknown?: boolean;
  /** It reports a missing Hetzner token among its results. */
  readonly tokenOptional?: boolean;
}

interface RecordedFunction<Result> extends LibraryFunction {
  /** The command that does the same. The run log and the webhook use this name. */
  readonly command: string;
  /** The last line of the run log and of the webhook. */
  readonly summary: (result: Result) => string;
}

export function scriptQuery<Result>(called: LibraryFunction, options: Options, work: Work<Result>): Promise<Result> {
  return asCaller(called, options, (caller) => query(caller, work));
}

export function scriptRun<Result>(
  called: RecordedFunction<Result>,
  options: Options,
  work: Work<Result>,
): Promise<Result> {
  const { name, command, takes, summary } = called;
  return asCaller({ ...called, takes: { ...takes, confirm: callback } }, options, (caller) => {
    const known = Object.keys({ ...takes, ...COMMON }).filter((key) => key !== 'signal');
    return recordedRun(caller, work, {
      command,
      commandLine: `${name}(${JSON.stringify(options, known)})`,
      onRecord({ id }) {
        if (id !== undefined) options.onRunStarted?.(id);
      },
      endingOf: (result) => ({ outcome: 'finished', message: summary(result) }),
    });
  });
}

/** The project's rescale.yaml, with the options laid over it. */
export function settingsOf({ directory = '.', kubeconfig, context, workspace, soakMs }: Options): Settings {
  const settings = readSettings(absolutePath(directory));
  const { terraform, kubernetes } = settings;
  const { TERRAFORM_BINARY_NAME: usual } = process.env;
  const binary = terraform.binary ?? (usual ? programPath(usual) : undefined);
  return {
    ...settings,
    soak: soakMs ?? settings.soak,
    terraform: { ...terraform, binary, workspace: workspace ?? terraform.workspace },
    kubernetes: {
      kubeconfig: kubeconfig === undefined ? kubernetes.kubeconfig : absolutePath(kubeconfig),
      context: context ?? kubernetes.context,
    },
  };
}

export async function askScript({ confirm }: Partial<Consent>, question: string): Promise<void> {
  if ((await confirm?.(question)) !== true) throw new Stopped('Not confirmed. Nothing was changed.');
}

async function asCaller<Result>(
  { name, takes, ignoresUnknown, tokenOptional }: LibraryFunction,
  options: Options,
  run: (caller: Caller) => Promise<Result>,
): Promise<Result> {
  checkOptions(name, (ignoresUnknown ? z.looseObject : z.strictObject)({ ...COMMON, ...takes }), options);
  const { directory = '.', accept = [], ssh = true, onEvent, signal } = options;
  const stop = new AbortController();
  const onAbort = (): void => stop.abort(stopFor(signal?.reason));
  if (signal?.aborted) throw stopFor(signal.reason);
  signal?.addEventListener('abort', onAbort);
  try {
    return await run({
      directory: absolutePath(directory),
      settings: settingsOf(options),
      accepted: accept,
      useSsh: ssh,
      tokenOptional,
      signal: stop.signal,
      onEvent(event) {
        // A listener that throws must not end a step that is bringing a server back.
        try {
          onEvent?.(event);
        } catch (cause) {
          stop.abort(new Failure(`onEvent threw an error: ${messageOf(cause)}`, { cause }));
        }
      },
      async confirm(question) {
        await askScript(options, question);
        return 'the script';
      },
    });
  } finally {
    signal?.removeEventListener('abort', onAbort);
  }
}

function stopFor(cause: unknown): Stopped {
  return new Stopped(`Stopped by the script: ${messageOf(cause).replace(/\.$/, '')}.`, { cause });
}
