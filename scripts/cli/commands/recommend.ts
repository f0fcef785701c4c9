import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseAddress } from '../../../clients/prometheus/addresses.js';
import { type Recommendation, recommend, USUAL_MARGIN } from '../../../runbooks/queries/recommend/recommend.js';
import { addClusterOptions, type ClusterOptions, flagsOf } from '../options.js';
import { recommendationAsMarkdown } from '../output/recommend/markdown.js';
import { recommendationAsText } from '../output/recommend/text.js';
import { widthOf } from '../output/wrap.js';
import { type Outcome, runQuery } from '../run-session.js';

interface RecommendOptions extends ClusterOptions {
  readonly margin: number;
  /** False for `--no-prometheus`. */
  readonly prometheus?: string | false;
}

const LARGEST_MARGIN_PERCENT = 1000;

const EXAMPLES = `
Examples:
  k3s-rescale recommend                                     for every pool
  k3s-rescale recommend worker-nbg1 --margin 40%            for one pool, with more room to grow
  k3s-rescale recommend --prometheus http://localhost:9090  with history from this Prometheus

Exits 1 if a pool could not be measured, or if the Prometheus that you named returned no data.`;

export function define(command: Command): void {
  command
    .argument('[pool...]', 'pool names; a node name selects its pool (default: all pools)')
    .addOption(
      new Option('--margin <percent>', 'the headroom to add to the measured use')
        .argParser(readMargin)
        .default(USUAL_MARGIN, `${USUAL_MARGIN * 100}%`),
    )
    .option('--prometheus <address>', 'a URL, or NAMESPACE/SERVICE:PORT; by default, it is looked for in the cluster')
    .option('--no-prometheus', 'do not query Prometheus');
  addClusterOptions(command, ['text', 'json', 'markdown']).addHelpText('after', EXAMPLES).action(run);
}

async function run(names: string[], options: RecommendOptions): Promise<void> {
  const { margin, prometheus: given } = options;
  // Parsed here, because Commander's error would print the URL with its password.
  const prometheus = given === false ? 'none' : given === undefined ? undefined : parseAddress(given);
  await runQuery<Outcome & { readonly json: Recommendation }>(
    { ...options, ssh: false },
    async (session) => {
      const found = await recommend(session, { names, margin, prometheus, flags: flagsOf(options) });
      const isInVain =
        Boolean(given) && found.sources.some(({ source, gives }) => source === 'prometheus' && gives.length === 0);
      const exitCode = isInVain || found.pools.some(({ verdict }) => verdict === 'unknown') ? 1 : 0;
      const layout = { width: widthOf(process.stdout), hasVariables: options.var !== undefined };
      return { text: recommendationAsText(found, layout), json: found, exitCode };
    },
    ({ json }) => recommendationAsMarkdown(json),
  );
}

function readMargin(text: string): number {
  const [, digits, sign] = /^(\d+(?:\.\d+)?)(%?)$/.exec(text) ?? [];
  const percent = Number(digits);
  // 0.3 without a sign may be meant as 30%.
  if (percent <= LARGEST_MARGIN_PERCENT && (sign === '%' || Number.isInteger(percent))) return percent / 100;
  throw new InvalidArgumentError(`Give a percentage from 0% to ${LARGEST_MARGIN_PERCENT}%, such as 30%.`);
}
