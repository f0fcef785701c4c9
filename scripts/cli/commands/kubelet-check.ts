import { ClusterFile } from '../../../clients/project/cluster-file.js';
import { absolutePath } from '../../../clients/project/settings-file.js';
import { type Concern, isRefusal, withConsent } from '../../../model/consent/concern.js';
import { acceptFlags, awaitingConsent, risksToAccept, wouldRefuse } from '../../../model/consent/preview.js';
import { UsageError } from '../../../model/util/errors.js';
import type { Role } from '../../../model/kube/objects.js';
import { advise, adviseForKubeHetzner } from '../../../model/kubelet/advice.js';
import { asHclList, asK3sYaml, renderArguments } from '../../../model/kubelet/arguments.js';
import { judgeList, judgeStart } from '../../../model/kubelet/judge.js';
import { BARE_K3S, resolveValues } from '../../../model/kubelet/layers.js';
import { keyChanges } from '../../../model/kubelet/outlook.js';
import { wantedBy } from '../../../model/kubelet/section.js';
import { didYouMean } from '../../../model/util/suggest.js';
import { noSection, sectionOf } from '../../../runbooks/procedures/kubelet/intent.js';
import { reviewKubelets } from '../../../runbooks/procedures/kubelet/review.js';
import type { ClusterOptions } from '../options.js';
import { describeKubeletPlan, keyTable } from '../output/kubelet.js';
import { printJson, printProgress, printResult } from '../output/print.js';
import { describeConcerns } from '../output/run-plan.js';
import { runQuery } from '../run-session.js';
import { settingsFor } from '../settings.js';

interface CheckOptions extends ClusterOptions {
  readonly role?: Role;
  /** `true` if the arguments all follow a `--`. */
  readonly args?: string[] | true;
  readonly print?: 'yaml' | 'hcl';
}

export async function check(names: string[], options: CheckOptions): Promise<void> {
  const { args, print } = options;
  if (args === true && names.length === 0) {
    throw new UsageError("--args needs arguments, such as 'eviction-hard=memory.available<150Mi'.");
  }
  if (args) checkList([...(args === true ? [] : args), ...names], options);
  else if (print) checkList(await projectArguments(names, options), options);
  else await checkCluster(names, options);
}

async function checkCluster(names: string[], options: CheckOptions): Promise<void> {
  await runQuery(options, async (session) => {
    const { plan, jobs } = await reviewKubelets(session, { names, role: options.role });
    const needsConsent = risksToAccept(plan.concerns);
    // API downtime on a single control plane is not a fault of the settings or the nodes, so it does not fail the
    // check.
    const concerns = plan.concerns.map((concern): Concern =>
      concern.risk === 'api-downtime' ? awaitingConsent(concern) : concern,
    );
    const refused = concerns.some(isRefusal);
    const flags = acceptFlags([...session.accepted, ...needsConsent]);
    const outlook = jobs.length === 0 ? 'the settings are in force already.' : `kubelet apply${flags} would go ahead.`;
    return {
      text: `${describeKubeletPlan({ ...plan, concerns })}\n\nNothing was changed; ${refused ? wouldRefuse('kubelet apply', concerns) : outlook}`,
      json: { ...plan, concerns, refused, needsConsent },
      exitCode: refused ? 1 : 0,
    };
  });
}

/** Checks the arguments as if they were the only ones on a fresh k3s. */
function checkList(texts: readonly string[], { print, format }: CheckOptions): void {
  const args = texts.map((text, index) => ({ text, source: `argument ${index + 1}` }));
  const [now, after] = [resolveValues([], BARE_K3S), resolveValues(args, BARE_K3S)];
  const concerns = withConsent(
    [...judgeList(args), ...judgeStart(args, after), ...advise(now, after), ...adviseForKubeHetzner(after)],
    [],
  );
  const refused = concerns.some(isRefusal);
  const keys = keyChanges({ now, after });
  const written = { yaml: asK3sYaml(texts), hcl: asHclList(texts) };
  process.exitCode = refused ? 1 : 0;
  if (format === 'json') {
    printJson({ version: 1, refused, arguments: texts, keys, concerns, ...(refused ? {} : written) });
  } else if (print) {
    if (concerns.length > 0) printProgress(describeConcerns(concerns));
    if (!refused) printResult(written[print]);
  } else {
    const verdict = refused ? 'Refused.' : 'A kubelet would start with these, on a node that has room for them.';
    const parts = [`On a fresh k3s:\n${keyTable(keys)}`, describeConcerns(concerns), verdict];
    printResult(parts.filter(Boolean).join('\n\n'));
  }
}

async function projectArguments([pool, ...more]: readonly string[], options: CheckOptions): Promise<string[]> {
  const settings = settingsFor(options);
  const config = (await ClusterFile.open(absolutePath(options.dir)))?.config;
  const section = sectionOf(config, settings);
  if (!section) throw noSection(config !== undefined);
  const pools = Object.keys(config?.pools ?? section.pools ?? {});
  if (more.length > 0) throw new UsageError('--print takes one pool, or none for the settings of the whole cluster.');
  if (pool !== undefined && !pools.includes(pool)) {
    throw new UsageError(`There are no settings for a pool "${pool}".${didYouMean(pool, pools)}`);
  }
  return renderArguments(wantedBy(section, pool));
}
