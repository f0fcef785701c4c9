// Holds everything that a command can say to the flags that it has, and to the settings of the layout in hand.
import type { Command } from 'commander';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { clusterSchema } from '../../../model/cluster/config.js';
import { settingsSchema } from '../../../model/settings/settings.js';
import { buildProgram } from '../../../scripts/cli/program.js';
import { leavesOf, nameOf } from '../../support/manual.js';
import { type Sentence, sentencesFrom } from '../../support/sentences.js';

const COMMANDS = new Map(leavesOf(await buildProgram(() => true)).map((command) => [nameOf(command), command]));

/** Sentences in shared code that a command without their flag cannot come to say, each with the reason. */
const UNREACHABLE: [words: RegExp, reason: string][] = [
  [/--max-nodes allows|^--interactive needs|^Each --var must/, 'only that flag leads to it'],
  [/^To go ahead, add --accept|Add --yes to go ahead/, 'a command that takes no risk, or asks nothing, needs neither'],
  [/^Add --write|^Or add --allow-attribute/, 'only --to needs an edit, and only a resize changes a server'],
  [/^The unit of … has --server/, "it is k3s's flag"],
];
/** It drains no node, so the rules about budgets and webhooks never run. */
const WITHOUT_DRAIN = { command: 'kubelet check', files: /^model\/rules\/(budget-concerns|webhooks)/ };
/** It plans only the stack that it has written, which takes no variables. */
const WITHOUT_VARIABLES = { command: 'init', folder: 'clients/terraform/' };
/** It chooses the lab's settings itself, so the lab never complains of its own flags. */
const WITHOUT_LAB_FLAGS = { command: 'rehearse', folder: 'lab/' };

/** The lab and the demo give no advice about a cluster of the user's. */
const ADVISERS = [...COMMANDS.keys()].filter((name) => !/^(lab|demo|completion)\b/.test(name));

const OURS = [...COMMANDS.keys()].join('|');
/** A command line that the words before a flag end in. */
const OWN_LINE = new RegExp(`(?:k3s-rescale |")(${OURS})\\b(?:" will need|(?: [^\\s",;]*[^\\s",;.:])*) $`);
const OTHER_LINE =
  /(?:^|["(]|: |\n *)(?:kubectl|k3s|terragrunt|terraform|tofu|git|gh|hcloud|systemctl|journalctl|ssh\S*|…)(?: [^\s",;]*[^\s",;.:])* $/;

function sentencesOf(name: string): Sentence[] {
  const [file, subcommand = 'define'] = name.split(' ');
  const all = sentencesFrom(`scripts/cli/commands/${file}.ts`, subcommand);
  // Any other string is an argument for some program, or a script.
  return all.filter(
    ({ text }) => !text.startsWith('<') && /\w [\w"…-]/.test(text) && /^[A-Z]|[.:]$|\. [A-Z]|k3s-rescale /.test(text),
  );
}

function flagProblems(running: string, { text, file }: Pick<Sentence, 'text' | 'file'>): string[] {
  if (UNREACHABLE.some(([words]) => words.test(text))) return [];
  if (running === WITHOUT_VARIABLES.command && file.startsWith(WITHOUT_VARIABLES.folder)) return [];
  if (running === WITHOUT_LAB_FLAGS.command && file.startsWith(WITHOUT_LAB_FLAGS.folder)) return [];
  if (running === WITHOUT_DRAIN.command && WITHOUT_DRAIN.files.test(file)) return [];
  return [...text.matchAll(/(?<![\w-])(--[a-z][a-z-]*[a-z])(?![\w-])(?: ([a-z]+(?:-[a-z]+)*))?/g)].flatMap((match) => {
    const [, flag = '', value] = match;
    const before = text.slice(0, match.index);
    const named = OWN_LINE.exec(before)?.[1];
    if (flag === '--help' || (!named && OTHER_LINE.test(before))) return [];
    const option = (COMMANDS.get(named ?? running) as Command).options.find(({ long }) => long === flag);
    if (!option) return `${named ?? running} has no ${flag}`;
    const isWrong = flag === '--accept' && value?.includes('-') && !option.argChoices?.includes(value);
    return isWrong ? `${named ?? running} has no ${flag} ${value}` : [];
  });
}

function commandProblems(text: string): string[] {
  return [...text.matchAll(/"k3s-rescale ([a-z][a-z -]*)/g)]
    .filter(([, rest]) => !new RegExp(`^(${OURS}|lab|kubelet)\\b`).test(rest!))
    .map(([line]) => `there is no ${line}"`);
}

const keysOf = (schema: z.ZodType): string[] => {
  const json = JSON.stringify(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }));
  return [...json.matchAll(/"([a-z]+[A-Z]\w+)":\{/g)].map(([, key]) => key!);
};
const OF_ANY_LAYOUT = new Set([...keysOf(settingsSchema), 'additionalProperties', 'propertyNames']);

/** A layout's own words may stand in its own files, and in code that asks which layout it has, or says which it means. */
const LAYOUTS = [
  {
    name: 'the stack',
    words: ['(?<!no )cluster\\.yaml', ...keysOf(clusterSchema).filter((key) => !OF_ANY_LAYOUT.has(key))],
    files:
      /^(model\/cluster\/|clients\/project\/|scripts\/cli\/(commands\/init|output\/new-project)|inspector\/adoption|runbooks\/procedures\/turnover\/yaml-roster)/,
    asks: /\b(declared|clusterFile|hasClusterFile|ClusterFile|CLUSTER_FILE)\b/,
  },
  {
    name: 'kube-hetzner',
    words: [
      'keep_disk_\\w+',
      '\\w*kubelet_args',
      '\\w+_nodepools',
      'append_index_to_node_name',
      'control_plane_config',
    ],
    files: /kube-hetzner|config-writer/,
    asks: /\b(isKubeHetznerServer|poolSlot|POOL_DEFAULT)\b/,
  },
  {
    name: 'plain HCL',
    words: ['keep_disk'],
    // The gate sees only a plan, and so speaks of the provider's attributes.
    files: /^(model\/hcl\/|inspector\/|runbooks\/fleet\/(hcl-edits|edit-proof))/,
    asks: /\b(declared|isKubeHetznerServer)\b/,
  },
];

function settingProblems({ text, file, context }: Omit<Sentence, 'line'>): string[] {
  return LAYOUTS.flatMap(({ name, words, files, asks }) => {
    const [word] = new RegExp(`\\b(${words.join('|')})\\b`).exec(text) ?? [];
    const isPlaced = files.test(file) || asks.test(context) || context.includes(name);
    return word && !isPlaced ? `only ${name} has ${word}` : [];
  });
}

describe.each(ADVISERS)('whatever %s can say', (name) => {
  const problems = (judge: (sentence: Sentence) => string[]) =>
    sentencesOf(name).flatMap((each) => judge(each).map((problem) => `${each.file}:${each.line}: ${problem}`));

  test('names only commands that exist, and flags that they have', () => {
    expect(problems((sentence) => [...flagProblems(name, sentence), ...commandProblems(sentence.text)])).toEqual([]);
  });

  test("names a layout's settings only for that layout", () => {
    expect(problems(settingProblems)).toEqual([]);
  });
});

describe('the check itself', () => {
  test("reaches the gate's rules and the clients' errors from apply", () => {
    const files = new Set(sentencesOf('apply').map(({ file }) => file));
    expect([...files]).toEqual(expect.arrayContaining(['inspector/rules/changes.ts', 'clients/terraform/failures.ts']));
  });

  test.each([
    ['Apply that separately, or waive it with --allow ADDRESS.', ['apply has no --allow']],
    ['Run "k3s-rescale status --yes --to cax21", or add --to cax21.', ['status has no --to']],
    ['Add --accept all-risks.', ['apply has no --accept all-risks']],
    ['Run "kubectl drain … --ignore-daemonsets". Then add --force.', ['apply has no --force']],
  ])('judges: %s', (text, expected) => {
    expect(flagProblems('apply', { text, file: '' })).toEqual(expected);
  });

  test('finds a setting that is named for any layout', () => {
    const sentence = { text: 'Set keepDisk.', file: 'runbooks/checks/types.ts', context: '' };
    expect(settingProblems(sentence)).toEqual(['only the stack has keepDisk']);
  });
});
