import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openPlaces } from '../../../clients/terraform/places.js';
import { editsOf } from '../../../model/hcl/describe.js';
import { draftEdit } from '../../../model/hcl/draft.js';
import type { Goal } from '../../../model/hcl/forecast.js';
import { Modules } from '../../../model/hcl/modules.js';
import { loadParser } from '../../../model/hcl/parse.js';
import { Sources } from '../../../model/hcl/sources.js';
import { drafted, type Files, goalsFor, pasted, problemIn, server, variable, writeFiles } from '../../support/hcl.js';

const UP = 'cax11>cax21';
const ONE = { 'hcloud_server.a': UP };
const pool = (prefix: string, ...types: string[]) =>
  Object.fromEntries(types.map((type, index) => [`${prefix}[${index}]`, type]));
const workers = (...types: string[]) => pool('hcloud_server.a', ...types);
const COUNTED = variable('size') + server('a', 'count = 3', 'server_type = var.size');
const downloaded = (text: string): Files => ({
  '.terraform/modules/modules.json': JSON.stringify({ Modules: [{ Key: 'm', Dir: '.terraform/modules/m' }] }),
  '.terraform/modules/m/main.tf': text,
});
const gitCall = (...lines: string[]) =>
  `module "m" {\n  source = "git::https://example.com/m.git"\n${lines.map((line) => `  ${line}\n`).join('')}}\n`;

describe('the one place is edited, and all else stays', () => {
  test.each<[string, Files, Record<string, string>, [file: string, from: string, to: string]]>([
    [
      'a literal',
      { 'main.tf': `# größe 😀\n${server('a', 'server_type = "cax11" # was "cax11"')}` },
      ONE,
      ['main.tf', '= "cax11"', '= "cax21"'],
    ],
    ['a default', { 'main.tf': COUNTED }, workers(UP, UP, UP), ['main.tf', '"cax11"', '"cax21"']],
    [
      'capitals, lowered on the way',
      { 'main.tf': variable('size', '"CAX11"') + server('a', 'server_type = "${lower(var.size)}"') },
      ONE,
      ['main.tf', 'CAX11', 'cax21'],
    ],
    [
      'one node of a count',
      { 'main.tf': COUNTED },
      workers('cax11', UP, 'cax11'),
      ['main.tf', '= var.size', '= lookup({ "1" = "cax21" }, count.index, var.size)'],
    ],
    [
      'a second node of it',
      { 'main.tf': COUNTED.replace('= var.size', '= lookup({ "1" = "cax21" }, count.index, var.size)') },
      workers(UP, 'cax21', 'cax11'),
      ['main.tf', '"cax21" }', '"cax21", "0" = "cax21" }'],
    ],
    [
      'a variable that another block shares',
      {
        'main.tf': variable('size') + server('a', 'server_type = var.size # a') + server('b', 'server_type = var.size'),
      },
      { ...ONE, 'hcloud_server.b': 'cax11' },
      ['main.tf', 'var.size # a', '"cax21" # a'],
    ],
    [
      'a computed local',
      {
        'main.tf': `variable "pools" {}\nlocals {\n  nodes = { for node in flatten([for name, pool in var.pools : [for i in range(pool.count) : merge(pool, { name = format("%s-%02d", name, i + 1) })]]) : node.name => node }\n}\n${server('a', 'for_each = local.nodes', 'server_type = each.value.type')}`,
        'terraform.tfvars':
          'pools = {\n  cp = { count = 1, type = "cax11" }\n  web = { count = 2, type = "cax11" }\n}\n',
      },
      { 'hcloud_server.a["cp-01"]': 'cax11', 'hcloud_server.a["web-01"]': UP, 'hcloud_server.a["web-02"]': UP },
      ['terraform.tfvars', '2, type = "cax11"', '2, type = "cax21"'],
    ],
    [
      'the branch of a condition that is taken',
      { 'main.tf': variable('env', '"prod"') + server('a', 'server_type = var.env != "prod" ? "cax11" : ("cax11")') },
      ONE,
      ['main.tf', '("cax11")', '"cax21"'],
    ],
    [
      'a map of overrides that is there to be used',
      {
        'main.tf':
          variable('size') +
          variable('own', '{}') +
          server('a', 'for_each = toset(["x", "y"])', 'server_type = try(var.own[each.key].type, var.size)'),
      },
      { 'hcloud_server.a["x"]': 'cax11', 'hcloud_server.a["y"]': UP },
      ['main.tf', '{}', '{ y = { type = "cax21" } }'],
    ],
    [
      'an optional attribute, aligned with its neighbours',
      {
        'main.tf': `variable "nodes" {\n  type = map(object({ location = string, type = optional(string, "cax11") }))\n}\n${server('a', 'for_each = var.nodes', 'server_type = each.value.type')}`,
        'a.auto.tfvars':
          'nodes = {\r\n\tx = { location = "nbg1" }\r\n\ty = {\r\n\t\tlocation = "fsn1" # far\r\n\t}\r\n}\r\n',
      },
      { 'hcloud_server.a["x"]': 'cax11', 'hcloud_server.a["y"]': UP },
      ['a.auto.tfvars', '# far', '# far\r\n\t\ttype     = "cax21"'],
    ],
    [
      'one of two calls of a module',
      {
        'main.tf': `${variable('size')}module "cp" {\n  source = "./pool"\n  size = var.size\n}\nmodule "web" {\n  source = "./pool"\n  size = var.size # web\n}\n`,
        'pool/main.tf': COUNTED,
      },
      { ...pool('module.cp.hcloud_server.a', 'cax11'), ...pool('module.web.hcloud_server.a', UP, UP) },
      ['main.tf', 'var.size # web', '"cax21" # web'],
    ],
    [
      'a nested input of a module from git',
      {
        'main.tf': gitCall('node_pools = {', '  system  = { type = "cax11" }', '  workers = { type = "cax11" }', '}'),
        ...downloaded(
          `variable "node_pools" {}\nmodule "pool" {\n  source = "./pool"\n  for_each = { for k, v in var.node_pools : k => v if v.type != null }\n  size = each.value.type\n}\n`,
        ),
        '.terraform/modules/m/pool/main.tf': COUNTED,
      },
      {
        'module.m.module.pool["system"].hcloud_server.a[0]': 'cax11',
        'module.m.module.pool["workers"].hcloud_server.a[0]': UP,
      },
      ['main.tf', 'workers = { type = "cax11"', 'workers = { type = "cax21"'],
    ],
    [
      "a downloaded module's default, which becomes an argument",
      { 'main.tf': gitCall(), ...downloaded(COUNTED) },
      pool('module.m.hcloud_server.a', UP, UP, UP),
      ['main.tf', '.git"', '.git"\n  size   = "cax21"'],
    ],
    [
      'an override file',
      { 'main.tf': server('a', 'server_type = "cax11"'), 'a_override.tf': server('a', 'server_type = "cax11"') },
      ONE,
      ['a_override.tf', 'cax11', 'cax21'],
    ],
    [
      'the .tofu file that hides a .tf',
      { 'main.tf': server('a', 'server_type = "cax11"'), 'main.tofu': server('a', 'server_type = "cax11"') },
      ONE,
      ['main.tofu', 'cax11', 'cax21'],
    ],
    [
      'JSON',
      {
        'main.tf.json': JSON.stringify({
          variable: { p: { type: 'map(string)' } },
          resource: { hcloud_server: { a: { server_type: '${var.p["a"]}' } } },
        }),
        'terraform.tfvars.json': '{\n\t"p": {"b": "cax11", "a": "cax11"}\n}',
      },
      ONE,
      ['terraform.tfvars.json', '"a": "cax11"', '"a": "cax21"'],
    ],
    [
      'a YAML file that a local decodes',
      {
        'main.tf': `locals { all = yamldecode(file("\${path.module}/nodes.yaml")) }\n${server('a', 'server_type = local.all.nodes[1].type')}`,
        'nodes.yaml': 'nodes:\n  - type: cax11\n  - type: cax11 # a\n',
      },
      ONE,
      ['nodes.yaml', 'cax11 # a', 'cax21 # a'],
    ],
    [
      'one node whose type cannot be followed',
      { 'main.tf': server('a', 'count = 2', 'server_type = data.external.x.result.type') },
      workers('cax11', UP),
      ['main.tf', 'data.external.x.result.type', 'lookup({ "1" = "cax21" }, count.index, data.external.x.result.type)'],
    ],
  ])('%s', async (_, files, servers, [file, from, to]) => {
    const draft = await drafted(files, servers);
    const expected = String(files[file]).replace(from, () => to);
    expect(draft).toMatchObject({ isGuess: false, alsoChanges: [] });
    expect(draft.texts).toEqual({ [file]: expected });
    if (!expected.includes('\r')) expect(pasted(String(files[file]), editsOf(draft.rewrites!))).toBe(expected);
  });
});

describe('a variable is set where its value comes from', () => {
  const SET = 'size = "cax11"\n';
  test.each<[string, Files, string[], string]>([
    ['terraform.tfvars beats the environment', { 'terraform.tfvars': SET }, [], 'terraform.tfvars'],
    [
      'the last automatic file',
      { 'terraform.tfvars': SET, 'b.auto.tfvars': SET, 'a.auto.tfvars': SET },
      [],
      'b.auto.tfvars',
    ],
    [
      'a named file beats those',
      { 'z.auto.tfvars': SET, 'env/prod.tfvars': SET, 'env/test.tfvars': SET },
      ['-var-file=env/prod.tfvars'],
      'env/prod.tfvars',
    ],
    [
      'not a comment, nor a key in another value',
      { 'terraform.tfvars': SET, 'a.auto.tfvars': `/*\n${SET}*/\nm = {\n${SET}}\nn = <<E\n${SET}E\n` },
      [],
      'terraform.tfvars',
    ],
    ['a flag', { 'terraform.tfvars': SET }, ['-var=size=cax11'], '--var size=cax21'],
    ['the environment beats the default', {}, [], 'export TF_VAR_size=cax21'],
  ])('%s', async (_, files, flags, place) => {
    vi.stubEnv('TF_VAR_size', 'cax11');
    onTestFinished(() => void vi.unstubAllEnvs());
    const { rewrites } = await drafted({ 'main.tf': COUNTED, ...files }, workers(UP, UP, UP), flags);
    expect(editsOf(rewrites!).map(({ file, hcl }) => file ?? hcl)).toEqual([place]);
  });

  test("Terragrunt's inputs, and never its cache", async () => {
    const unit = 'locals {\n  size = "cax11"\n}\ninputs = {\n  size = local.size\n}\n';
    const directory = writeFiles({ 'terragrunt.hcl': unit, '.terragrunt-cache/x/main.tf': COUNTED });
    const places = openPlaces(directory, [], 'tofu', {
      workingDirectory: `${directory}/.terragrunt-cache/x`,
      inputs: { size: 'cax11' },
    });
    const problem = { sources: new Sources(places, await loadParser()), variables: new Map() };
    expect(draftEdit({ ...problem, goals: goalsFor(workers(UP, UP)) })!.rewrites).toMatchObject([
      { text: unit.replace('cax11', 'cax21') },
    ]);
    expect(draftEdit({ ...problem, goals: goalsFor(workers(UP, 'cax11')) })!.alsoChanges).toHaveLength(1);
  });
});

test('the last node of a pool takes the exceptions away again', async () => {
  const main = COUNTED.replace('= var.size', '= lookup({ "0" = "cax21", "1" = "cax21" }, count.index, var.size)');
  const { texts } = await drafted({ 'main.tf': main }, workers('cax21', 'cax21', UP));
  expect(texts).toEqual({ 'main.tf': COUNTED.replace('cax11', 'cax21') });
});

test('where no file of ours can tell a node from its pool, the draft says who else it changes', async () => {
  const files = { 'main.tf': gitCall('size = "cax11"'), ...downloaded(COUNTED) };
  const goals = goalsFor(pool('module.m.hcloud_server.a', UP, 'cax11'));
  const { alsoChanges, texts } = await drafted(files, goals);
  expect([alsoChanges, Object.keys(texts)]).toEqual([[goals[1]], ['main.tf']]);
  expect((await drafted(files, [goals[0]!, { ...goals[1]!, later: 'cax21' }])).alsoChanges).toEqual([]);
});

test('a type that is fixed in a downloaded module, or in one outside the directory, has no draft', async () => {
  const fixed = server('a', 'server_type = "cax11"');
  const goals = goalsFor({ 'module.m.hcloud_server.a': UP });
  expect((await drafted({ 'main.tf': gitCall(), ...downloaded(fixed) }, goals)).texts).toEqual({});
  const directory = writeFiles({ 'prod/main.tf': 'module "m" { source = "../shared" }\n', 'shared/main.tf': fixed });
  expect(draftEdit(await problemIn(`${directory}/prod`, goals))).toBeUndefined();
});

test('where the plan has another type than the files seem to say, the edit is only a guess', async () => {
  expect(await drafted({ 'main.tf': COUNTED }, workers('cax31>cax41'))).toMatchObject({ isGuess: true });
});

describe("pools that pass through another module's outputs, into one module that is called twice", () => {
  const call = (name: string, test: string) =>
    `module "${name}_in" {\n  source = "./pass"\n  for_each = { for k, v in var.pools : k => v if k ${test} "cp" }\n  any = each.value\n}\n` +
    `module "${name}" {\n  source = "./pool"\n  for_each = module.${name}_in\n  size = each.value.any.type\n}\n`;
  const main = 'module "m" {\n  source = "./m"\n  pools = { cp = { type = "cax11" }, web = { type = "cax11" } }\n}\n';
  const files = {
    'main.tf': main,
    'm/main.tf': `variable "pools" {}\n${call('first', '==')}${call('rest', '!=')}`,
    'm/pass/main.tf': 'variable "any" {}\noutput "any" { value = var.any }\n',
    'm/pool/main.tf': COUNTED,
  };
  const servers = (...types: string[]) => ({
    ...pool('module.m.module.first["cp"].hcloud_server.a', 'cax11'),
    ...pool('module.m.module.rest["web"].hcloud_server.a', ...types),
  });

  test.each([
    [[UP, UP, UP], 0],
    [[UP, 'cax11', 'cax11'], 2],
  ])("%j edits the pool's own input, and never reaches the control plane", async (types, others) => {
    const { texts, alsoChanges } = await drafted(files, servers(...types));
    expect(texts).toEqual({ 'main.tf': main.replace('web = { type = "cax11"', 'web = { type = "cax21"') });
    expect(alsoChanges).toHaveLength(others);
  });
});

test("a run's last edit takes out a literal that an earlier turn pinned", async () => {
  const original =
    variable('a_long_name') +
    server('a', 'server_type = var.a_long_name # a') +
    server('b', 'server_type = var.a_long_name');
  const directory = writeFiles({
    'main.tf': original
      .replace('var.a_long_name # a', '"cax21" # a')
      .replace('= var.a_long_name', '= lookup({ "0" = "cax21" }, count.index, var.a_long_name)'),
  });
  const problem = await problemIn(
    directory,
    goalsFor({ 'hcloud_server.a': 'cax21', ...pool('hcloud_server.b', 'cax21', UP) }),
  );
  const file = problem.sources.places.configurationFiles('.')[0]!;
  const { rewrites } = draftEdit({ ...problem, original: problem.sources.with({ file, text: original }) })!;
  expect(rewrites).toMatchObject([{ text: original.replace('cax11', 'cax21') }]);
});

const EXCEPTION = 'lookup({ "1" = "cax21" }, count.index, var.size)';

test('a later turn does not bring back the exception that an earlier one took away', async () => {
  const other = variable('other') + server('b', 'server_type = var.other');
  const directory = writeFiles({ 'main.tf': COUNTED.replace('cax11', 'cax21') + other });
  const problem = await problemIn(directory, goalsFor({ ...workers('cax21', 'cax21'), 'hcloud_server.b': UP }));
  const file = problem.sources.places.configurationFiles('.')[0]!;
  const original = problem.sources.with({ file, text: COUNTED.replace('var.size', EXCEPTION) + other });
  expect(draftEdit({ ...problem, original })!.rewrites).toMatchObject([
    { text: (COUNTED + other).replaceAll('cax11', 'cax21') },
  ]);
});

test('an edit of two pools takes the exceptions of both away', async () => {
  const pools = (type: string) => ['a', 'b'].map((name) => server(name, 'count = 2', `server_type = ${type}`)).join('');
  const { texts } = await drafted(
    { 'main.tf': variable('size') + pools(EXCEPTION) },
    { ...workers(UP, 'cax21'), ...pool('hcloud_server.b', UP, 'cax21') },
  );
  expect(texts).toEqual({ 'main.tf': variable('size', '"cax21"') + pools('var.size') });
});

test('a linked .tf from outside the directory, which other root modules may share, is not edited', async () => {
  const directory = writeFiles({ 'terraform.tfvars': 'size = "cax11"\n' });
  symlinkSync(join(writeFiles({ 'main.tf': COUNTED }), 'main.tf'), join(directory, 'main.tf'));
  expect(draftEdit(await problemIn(directory, goalsFor(workers('cax11', UP))))).toMatchObject({
    rewrites: [{ file: { name: 'terraform.tfvars' } }],
    alsoChanges: [{ address: 'hcloud_server.a[0]' }],
  });
});

test('a value that only Terraform can follow gives one guess after the other', async () => {
  const module = `variable "types" {}\n${server('a', 'server_type = reverse(var.types)[0]')}`;
  const directory = writeFiles({ 'main.tf': gitCall('types = ["cax11", "cax11"]'), ...downloaded(module) });
  const problem = await problemIn(directory, goalsFor({ 'module.m.hcloud_server.a': UP }));
  const first = draftEdit(problem)!;
  const second = draftEdit({ ...problem, ruledOut: new Set(first.moves) })!;
  expect([first, second].map(({ isGuess, rewrites }) => [isGuess, /\[.*\]/.exec(rewrites[0]!.text)![0]])).toEqual([
    [true, '["cax21", "cax11"]'],
    [true, '["cax11", "cax21"]'],
  ]);
});

test.each([
  [[true, true], 'keep_disk   = true'],
  [[false, true], 'keep_disk   = lookup({ "1" = true }, count.index, false)'],
])('keep_disk is added for %j', async (wishes, line) => {
  const goals = wishes.map((wanted, index): Goal => ({
    address: `hcloud_server.a[${index}]`,
    argument: 'keep_disk',
    configured: false,
    wanted,
  }));
  const lines = ['count       = 2', 'server_type = "cax11"', 'image       = "x"'];
  const { texts } = await drafted({ 'main.tf': server('a', ...lines) }, goals);
  expect(texts).toEqual({ 'main.tf': server('a', ...lines.toSpliced(2, 0, line)) });
});

test.each([
  ['[image, server_type]', true],
  ['all', true],
  ['["server_type"]', true],
  ['[image] # server_type', false],
])('ignore_changes = %s', async (list, isIgnored) => {
  const module = server('a', 'server_type = "cax11"', 'lifecycle {', `  ignore_changes = ${list}`, '}');
  const { sources } = await problemIn(writeFiles({ 'main.tf': gitCall(), ...downloaded(module) }), []);
  expect(new Modules(sources, new Map()).ignoring('module.m.hcloud_server.a', 'server_type') !== undefined).toBe(
    isIgnored,
  );
});

test.each([
  ['terraform.tfvars', 'p = { type = "cax11", token = "SECRET" }\n'],
  ['terraform.tfvars', 'pw = "SECRET"\np = { type = "cax11" }\n'],
  ['terraform.tfvars.json', '{"pw":"SECRET","p":{"type":"cax11"}}'],
])('what is printed of %s holds no secret: %s', async (name, text) => {
  const { rewrites } = await drafted(
    { 'main.tf': `variable "p" {}\n${server('a', 'server_type = var.p.type')}`, [name]: text },
    ONE,
  );
  const printed = JSON.stringify(editsOf(rewrites!));
  expect(printed).toContain('cax21');
  expect(printed).not.toContain('SECRET');
});
