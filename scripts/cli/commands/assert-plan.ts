import { InvalidArgumentError, Option, type Command } from 'commander';
import { readPlanInput } from '../../../clients/project/plan-input.js';
import { EXPECTATIONS, type Expectation, GATE_RISKS, type GateRisk } from '../../../inspector/verdict.js';
import { inspectPlan } from '../../../inspector/inspect.js';
import { UsageError } from '../../../model/util/errors.js';
import { printResult } from '../output/print.js';
import { verdictAsAnnotations } from '../output/verdict/github.js';
import { verdictAsJson } from '../output/verdict/json.js';
import { verdictAsMarkdown } from '../output/verdict/markdown.js';
import { verdictAsText } from '../output/verdict/text.js';

const FORMATS = { text: verdictAsText, json: verdictAsJson, markdown: verdictAsMarkdown, github: verdictAsAnnotations };

interface Flags {
  readonly expect: Expectation;
  readonly node?: string;
  readonly to?: string;
  readonly allow?: string[];
  readonly allowAttribute?: string[];
  readonly accept?: GateRisk[];
  readonly format: keyof typeof FORMATS;
  readonly dir?: string;
  readonly terraform?: string;
}

const HELP = `
A plan passes --expect if it has:
  resize   one in-place change of server_type, and nothing else
  no-op    no changes, apart from moved resources, outputs and data reads
  kubelet  only a rerun of the kube-hetzner resources that write the k3s config
  routine  any changes that do not resize, delete, replace or restart a server,
           and do not delete or detach a volume
  add      one new server and its own resources, and nothing else
  retire   the deletion of one server and its own resources, and nothing else
  auto     what "resize" allows if a server_type changes, otherwise what "routine" allows

Exit code: 0 passed, 1 refused, 2 not a readable plan. No credentials or network are needed.

Examples:
  terraform plan -out=tfplan && terraform show -json tfplan > plan.json
  k3s-rescale assert-plan plan.json --expect resize --node worker-nbg1/0 --to cax21
  k3s-rescale assert-plan cdktf.out/stacks/prod/plan --expect auto --format markdown`;

export function define(command: Command): void {
  const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  command
    .argument('<file>', 'the output of "show -json", a binary plan file, or - for JSON on stdin')
    .addOption(
      new Option('--expect <kind>', 'the kind of plan to allow; see below').choices(EXPECTATIONS).makeOptionMandatory(),
    )
    .option('--node <node>', 'the server that the plan must change: its name, Terraform address, id or POOL/KEY')
    .option('--to <type>', 'the type that the server must end up with')
    .option('--allow <address>', 'allow changes to this resource; repeatable', repeated)
    .option('--allow-attribute <name>', 'allow this attribute of a server to change; repeatable', repeated)
    .addOption(
      new Option(
        '--accept <risk>',
        "allow a plan that undoes a resize made outside Terraform, or deletes a retired server's volume; repeatable",
      )
        .choices(GATE_RISKS)
        .argParser(anotherRisk),
    )
    .addOption(new Option('--format <format>', 'the output format').choices(Object.keys(FORMATS)).default('text'))
    .option(
      '--dir <directory>',
      "the directory in which a binary plan was made (default: the plan's directory, or the current one)",
    )
    .option('--terraform <program>', 'the program that reads a binary plan (default: tofu or terraform, whichever can)')
    .addHelpText('after', HELP)
    .action(assertPlan);
}

function anotherRisk(name: string, earlier: readonly GateRisk[] | undefined): GateRisk[] {
  const risk = GATE_RISKS.find((known) => known === name);
  if (!risk) throw new InvalidArgumentError(`Allowed choices are ${GATE_RISKS.join(', ')}.`);
  return [...(earlier ?? []), risk];
}

async function assertPlan(file: string, flags: Flags): Promise<void> {
  const { expect, node, to, allow, allowAttribute: allowAttributes, accept } = flags;
  if (expect === 'retire' && to !== undefined) {
    throw new UsageError('--to does not apply to --expect retire. Leave it out, and name the server with --node.');
  }
  const plan = await readPlanInput(file, { directory: flags.dir, program: flags.terraform });
  const verdict = inspectPlan(plan, { expect, node, to, allow, allowAttributes, accept });
  printResult(FORMATS[flags.format](verdict));
  if (!verdict.passed) process.exitCode = 1;
}
