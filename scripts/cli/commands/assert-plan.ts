import { Option, type Command } from 'commander';
import { readPlanInput } from '../../../clients/project/plan-input.js';
import { EXPECTATIONS, type Expectation } from '../../../inspector/verdict.js';
import { inspectPlan } from '../../../inspector/inspect.js';
import { UsageError } from '../../../model/util/errors.js';
import { printResult } from '../output/print.js';
import { verdictAsAnnotations } from '../output/verdict/github.js';
import { verdictAsJson } from '../output/verdict/json.js';
import { verdictAsMarkdown } from '../output/verdict/markdown.js';
import { verdictAsText } from '../output/verdict/text.js';

const FORMATS = { text: verdictAsText, json: verdictAsJson, markdown: verdictAsMarkdown, github: verdictAsAnnotations };

const RISKS = ['undo-resize', 'lose-local-data'] as const;

interface Flags {
  readonly expect: Expectation;
  readonly node?: string;
  readonly to?: string;
  readonly allow?: string[];
  readonly allowAttribute?: string[];
  readonly accept?: (typeof RISKS)[number];
  readonly format: keyof typeof FORMATS;
  readonly dir?: string;
  readonly terraform?: string;
}

const HELP = `
What --expect passes:
  resize   one in-place change of server_type, and nothing else
  no-op    no change but moves, outputs and data reads
  kubelet  only kube-hetzner's k3s config writers run again
  routine  the plan of an ordinary deploy: it passes unless it would resize, delete,
           replace or restart a server, or delete or detach a volume
  add      one server is created, with only what belongs to it
  retire   one server is deleted, with only what belongs to it
  auto     a type change is held to "resize", and any other plan to "routine"

Exit code: 0 passed, 1 refused, 2 not a readable plan. No credentials or network are needed.

Examples:
  terraform plan -out=tfplan && terraform show -json tfplan > plan.json
  k3s-rescale assert-plan plan.json --expect resize --node worker-nbg1/0 --to cax21
  k3s-rescale assert-plan cdktf.out/stacks/prod/plan --expect auto --format markdown`;

export function define(command: Command): void {
  const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  command
    .argument('<file>', 'the output of "show -json", a binary plan file, or - for JSON on stdin')
    .addOption(new Option('--expect <kind>', 'what the plan must be').choices(EXPECTATIONS).makeOptionMandatory())
    .option('--node <node>', 'the server that it must be about: name, address, id or POOL/KEY')
    .option('--to <type>', 'the type that the server must end up with')
    .option('--allow <address>', 'waive the changes to this resource (repeatable)', repeated)
    .option('--allow-attribute <name>', 'let this attribute of a server change (repeatable)', repeated)
    .addOption(
      new Option(
        '--accept <risk>',
        "pass the undoing of a resize made outside Terraform, or the deletion of a retired server's volume",
      ).choices(RISKS),
    )
    .addOption(
      new Option('--format <format>', 'how to print the verdict').choices(Object.keys(FORMATS)).default('text'),
    )
    .option('--dir <directory>', 'where a binary plan was made (default: its own directory, or this one)')
    .option('--terraform <program>', 'what shows a binary plan (default: tofu or terraform, whichever can)')
    .addHelpText('after', HELP)
    .action(assertPlan);
}

async function assertPlan(file: string, flags: Flags): Promise<void> {
  const { expect, node, to, allow, allowAttribute: allowAttributes, accept } = flags;
  if (expect === 'retire' && to !== undefined) {
    throw new UsageError('A retired server ends up with no type. Leave out --to, and name it with --node.');
  }
  const plan = await readPlanInput(file, { directory: flags.dir, program: flags.terraform });
  const verdict = inspectPlan(plan, { expect, node, to, allow, allowAttributes, accept: accept && [accept] });
  printResult(FORMATS[flags.format](verdict));
  if (!verdict.passed) process.exitCode = 1;
}
