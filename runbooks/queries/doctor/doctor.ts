import { counted, listed } from '../../../model/util/text.js';
import type { Session } from '../../engine/session.js';
import { joinMachines, type Machine } from '../../fleet/machines.js';
import { requireOneCluster } from '../../fleet/one-cluster.js';
import { type Answer, attempt } from '../../fleet/reader.js';
import { askMachines } from '../status/machines.js';
import { silencesIn } from '../status/report.js';
import { type Answers, askSources, sourcesIn } from '../status/sources.js';
import { type DoctorCheck, check, failed, type Observation, ok, skipped, warning } from './check.js';
import { permissions } from './permissions.js';
import { kubectlVersion, nodeVersion, providerVersion, terraformVersion } from './programs.js';

/** The `doctor` command. It runs every check even if some fail, and changes nothing. */
export async function examine(session: Session): Promise<DoctorCheck[]> {
  const { project, settings } = session;
  const sources = await askSources(session);
  const { state, hetzner, kubernetes } = sources;
  const terraform = state.value && (await project.terraform());
  const directory = terraform?.options.directory ?? settings.terraform.dir ?? project.directory;
  const machines = joinMachines(sourcesIn(sources));
  const checks = await Promise.all([
    check('node', nodeVersion),
    check('terraform', () => terraformVersion(session, directory, terraform?.wrappedProgram)),
    check('provider', () => providerVersion(directory)),
    check('kubectl', () => kubectlVersion(session, kubernetes.value !== undefined)),
    check('state', () =>
      from(state, (servers) =>
        servers.length > 0
          ? ok(`${counted(servers.length, 'server')} in ${directory}`)
          : failed(`The state of ${directory} has no hcloud_server. Check --dir, --workspace and the backend.`),
      ),
    ),
    check('plan', () => plan(session, sources)),
    check('token', () => from(hetzner, ({ servers }) => token(session, servers.length))),
    check('context', () => from(kubernetes, ({ context, server }) => ok(`${context}, at ${server}`))),
    check('permissions', () => (kubernetes.value ? permissions(session.kubernetes) : skipped('It needs the context.'))),
    check('cluster', () => sameCluster(session, sources, machines)),
    check('ssh', () => ssh(session, sources, machines)),
  ]);
  // One cause, such as a missing program, is reported once.
  return checks.map((each) => {
    const first = checks.find(({ result, detail }) => result === 'failed' && detail === each.detail);
    return first && first !== each ? { name: each.name, ...skipped(`See ${first.name}.`) } : each;
  });
}

function from<Value>(
  answer: Answer<Value>,
  look: (value: Value) => Observation | Promise<Observation>,
): Observation | Promise<Observation> {
  return answer.problem === undefined ? look(answer.value) : failed(answer.problem);
}

/** Only a plan shows that every variable has a value. `status` makes none for a cluster.yaml. */
async function plan({ project }: Session, { config, state }: Answers): Promise<Observation> {
  if (!state.value) return skipped('It needs the state.');
  const planned = config.value && !config.value.plan;
  const answer = planned ? await attempt(async () => (await project.terraform()).plan({ unlocked: true })) : config;
  return answer.problem === undefined ? ok('the configuration plans') : failed(answer.problem);
}

async function token({ hetzner }: Session, servers: number): Promise<Observation> {
  const { tokenName: name = 'HCLOUD_TOKEN' } = hetzner;
  return (await hetzner.tokenIsReadOnly())
    ? warning(`${name} is read-only: enough for status and plan. For apply, use one with Read & Write permission.`)
    : ok(`${name === 'HCLOUD_TOKEN' ? '' : `${name} `}reads and writes a project with ${counted(servers, 'server')}`);
}

async function sameCluster(session: Session, sources: Answers, machines: readonly Machine[]): Promise<Observation> {
  const { state, hetzner, kubernetes } = sources;
  if (!state.value || !hetzner.value || !kubernetes.value) return skipped('It needs the state, token and context.');
  await requireOneCluster(session, sourcesIn(sources), machines);
  const nodes = machines.filter(({ kind, server }) => kind === 'node' && server);
  return ok(`${counted(nodes.length, 'node')} in the state, at Hetzner and in the cluster`);
}

async function ssh(session: Session, sources: Answers, machines: readonly Machine[]): Promise<Observation> {
  if (!session.guests) return skipped('Left out by --no-ssh.');
  const asked = (await askMachines(session, machines)).filter(({ guest }) => guest);
  if (asked.length === 0) return skipped('No running node is known.');
  const silent = silencesIn(sources, asked).filter(({ source }) => source === 'guest');
  if (silent.length === 0) return ok(`logged in to ${counted(asked.length, 'node')}, and found k3s and its disk`);
  const problems = silent.map(({ nodes, problem }) => `${listed(nodes)}: ${problem}`);
  const remedies = asked
    .filter(({ guest }) => guest?.problem !== undefined)
    .map(({ guestRemedy }) => guestRemedy ?? 'See the --ssh-* flags, or the ssh section of rescale.yaml.');
  return failed([...problems, ...new Set(remedies)].join('\n'));
}
