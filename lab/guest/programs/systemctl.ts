import type { K3sService } from '../k3s/service.js';
import { unitPath } from '../k3s/unit.js';
import { Exit, type Options, type Process, type Program } from '../shell/process.js';

const ACTIVE_STATES: Record<K3sService['state'], string> = {
  dead: 'inactive',
  start: 'activating',
  running: 'active',
  'auto-restart': 'activating',
  'stop-sigterm': 'deactivating',
};

/** Knows one unit: k3s's. */
export const systemctl: Program = async (process) => {
  const options = process.options('no-block no-pager l,full q,quiet value p,property=');
  const [verb = '', ...names] = options.operands;
  const units = names.map(unitName);
  const [unit = ''] = units;
  const service = serviceOf(process, unit);
  switch (verb) {
    case 'is-active': {
      const states = units.map((name) => propertiesOf(name, serviceOf(process, name)).ActiveState);
      if (!options.has('q')) process.print(...states);
      return states.includes('active') ? 0 : units.some((name) => serviceOf(process, name)) ? 3 : 4;
    }
    case 'show':
      return process.print(
        units.map((name) => show(propertiesOf(name, serviceOf(process, name)), options)).join('\n\n'),
      );
    case 'status': {
      if (!service) throw new Exit(`Unit ${unit} could not be found.`, 4);
      process.print(
        `● ${unit} - Lightweight Kubernetes`,
        `     Active: ${ACTIVE_STATES[service.state]} (${service.state})`,
      );
      return service.state === 'running' ? 0 : 3;
    }
    case 'cat': {
      if (!service) throw new Exit(`No files found for ${unit}.`);
      const path = unitPath(service.installation);
      return process.print(`# ${path}`, process.files.read(path).toString().replace(/\n$/, ''));
    }
    case 'daemon-reload':
      if (!process.isRoot) throw new Exit('Failed to reload daemon: Interactive authentication required.');
      process.system.k3s?.reload();
      return 0;
    case 'start':
    case 'stop':
    case 'restart':
      if (units.length === 0) throw new Exit('Too few arguments.');
      for (const name of units) await order(process, verb, name, options.has('no-block'));
      return 0;
    default:
      throw new Exit(
        'systemctl: the lab has only is-active, show, status, cat, start, stop, restart and daemon-reload',
      );
  }
};

export function unitName(name: string): string {
  return name.includes('.') ? name : `${name}.service`;
}

function serviceOf({ system }: Process, unit: string): K3sService | undefined {
  return system.k3s?.installation.unit === unit ? system.k3s : undefined;
}

async function order(
  process: Process,
  verb: 'start' | 'stop' | 'restart',
  unit: string,
  noBlock: boolean,
): Promise<void> {
  const service = serviceOf(process, unit);
  if (!process.isRoot) throw new Exit(`Failed to ${verb} ${unit}: Interactive authentication required.`);
  if (!service)
    throw new Exit(`Failed to ${verb} ${unit}: Unit ${unit} not ${verb === 'stop' ? 'loaded' : 'found'}.`, 5);
  const job = service[verb]();
  if (noBlock || (await job) !== false) return;
  throw new Exit(
    `Job for ${unit} failed because the control process exited with error code.\n` +
      `See "systemctl status ${unit}" and "journalctl -xeu ${unit}" for details.`,
  );
}

function propertiesOf(unit: string, service: K3sService | undefined): Record<string, string> & { ActiveState: string } {
  const state = service?.state ?? 'dead';
  const invocation = service?.invocation;
  const since = invocation?.since.toISOString().replace(/T(.*)\..*/, ' $1 UTC');
  const startedAt = invocation ? `${invocation.since.toUTCString().slice(0, 3)} ${since ?? ''}` : '';
  const hasFailed = service?.hasFailed === true && state === 'dead';
  const hasCrashed = state === 'auto-restart' || hasFailed;
  const argv = service?.commandLine ?? [];
  return {
    Restart: service?.restartPolicy ?? 'no',
    MainPID: String(state === 'dead' || hasCrashed ? 0 : (invocation?.pid ?? 0)),
    Result: hasCrashed ? 'exit-code' : 'success',
    NRestarts: String(service?.restarts ?? 0),
    ExecMainStartTimestamp: startedAt,
    ExecMainStatus: hasCrashed ? '1' : '0',
    ...(service && {
      ExecStart: `{ path=${argv[0] ?? ''} ; argv[]=${argv.join(' ')} ; ignore_errors=no ; start_time=[${startedAt}] }`,
      EnvironmentFiles: `${unitPath(service.installation)}.env (ignore_errors=yes)`,
    }),
    Environment: '',
    Id: unit,
    LoadState: service ? 'loaded' : 'not-found',
    ActiveState: hasFailed ? 'failed' : ACTIVE_STATES[state],
    SubState: hasFailed ? 'failed' : state,
    FragmentPath: service ? unitPath(service.installation) : '',
    UnitFileState: service ? 'enabled' : '',
    ActiveEnterTimestamp: startedAt,
    InvocationID: invocation?.id ?? '',
  };
}

/** Properties come in systemd's order, not in the one asked for. */
function show(properties: Record<string, string>, options: Options): string {
  const asked = options.values('p').flatMap((list) => list.split(','));
  return Object.entries(properties)
    .filter(([name]) => asked.length === 0 || asked.includes(name))
    .map(([name, value]) => (options.has('value') ? value : `${name}=${value}`))
    .join('\n');
}
