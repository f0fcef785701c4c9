import { readdirSync } from 'node:fs';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';
import { noImportCycles } from './scripts/dev/import-cycles.js';

/** Each layer, and the other layers that it may import. */
const LAYERS = {
  scripts: ['runbooks', 'clients', 'inspector', 'model', 'lab'],
  simulation: ['runbooks', 'clients', 'inspector', 'model', 'lab'],
  stacks: ['model'],
  runbooks: ['clients', 'inspector', 'model'],
  clients: ['inspector', 'model'],
  inspector: ['model'],
  model: [],
  lab: [],
};

function importDirection(layer, allowed, { files = `${layer}/**/*.ts`, ignores = [], more = [] } = {}) {
  const forbidden = Object.keys(LAYERS).filter((other) => other !== layer && !allowed.includes(other));
  const patterns = [
    {
      regex: `^(\\.\\./)+(${forbidden.join('|')})/`,
      message: `${layer}/ may import: ${allowed.join(', ') || 'no layer'}.`,
    },
    { regex: '/inspector/index\\.js$', message: 'That is the public API. Import the file that defines the name.' },
    ...more,
  ];
  if (layer !== 'stacks') {
    patterns.push({ regex: '^(cdktf|constructs|#hcloud/.*)$', message: 'Only stacks/ and main.ts know about CDKTF.' });
  }
  return { files: [files], ignores, rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

/** The client calls that can hurt, each with the only files of the runbooks that may make it. */
const RESERVED_CALLS = {
  'runbooks/engine/guard.ts': [
    'sendPowerAction',
    'evictPods',
    'patchCordon',
    'applySavedPlan',
    'restartService',
    'saveBackup',
    'stopService',
    'requestMemberRemoval',
    'deleteNode',
    'importServer',
  ],
  'runbooks/procedures/restore/servers.ts': ['rootShell'],
};

function reservedCalls(files, owner) {
  const reserved = Object.entries(RESERVED_CALLS)
    .filter(([file]) => file !== owner)
    .flatMap(([file, calls]) => calls.map((property) => ({ property, message: `Only ${file} may call this.` })));
  return { files, rules: { 'no-restricted-properties': ['error', ...reserved] } };
}

/** A runbook that could open a client of its own would have a way around the guard. */
const REAL_CLIENTS = {
  regex:
    '/clients/(hetzner/hetzner|kubernetes/(kubectl|cluster-client)|terraform/terraform|ssh/pool|guest/(k3s-service|backup|ssh-guest))\\.js$',
  allowTypeImports: true,
  message: "Use the session's clients.",
};

const PROCEDURES = readdirSync(`${import.meta.dirname}/runbooks/procedures`, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map(({ name }) => name);

const layers = Object.keys(LAYERS);
const cycles = { root: import.meta.dirname, files: layers, folders: layers.filter((layer) => layer !== 'lab') };

export default defineConfig(
  { ignores: ['dist/', '.gen/', 'cdktf.out/'] },
  js.configs.recommended,
  {
    files: ['**/*.ts'],
    ignores: ['test/**', 'vitest.config.ts'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      'no-console': 'error',
    },
  },
  { files: ['test/**/*.ts', 'vitest.config.ts'], extends: [tseslint.configs.recommended] },
  Object.entries(LAYERS).map(([layer, allowed]) => importDirection(layer, allowed)),
  // `init --import` has no session: it plans a project that does not exist yet.
  importDirection('runbooks', LAYERS.runbooks, { ignores: ['runbooks/queries/adopt.ts'], more: [REAL_CLIENTS] }),
  PROCEDURES.map((name) => {
    const others = {
      regex: `^(\\.\\./)+(procedures/)?(${PROCEDURES.filter((other) => other !== name).join('|')})/`,
      message: 'No procedure imports another.',
    };
    return importDirection('runbooks', LAYERS.runbooks, {
      files: `runbooks/procedures/${name}/**/*.ts`,
      more: [REAL_CLIENTS, others],
    });
  }),
  importDirection('runbooks', LAYERS.runbooks, {
    files: 'runbooks/procedures/*.ts',
    ignores: ['runbooks/procedures/{list,perform}.ts'],
    more: [REAL_CLIENTS, { regex: '^\\./|/procedures/', message: 'No procedure imports another.' }],
  }),
  reservedCalls(['runbooks/**/*.ts', 'scripts/{cli,action}/**/*.ts']),
  Object.keys(RESERVED_CALLS).map((file) => reservedCalls([file], file)),
  {
    files: layers.map((layer) => `${layer}/**/*.{js,ts}`),
    plugins: { local: { rules: { 'no-import-cycles': noImportCycles } } },
    rules: { 'local/no-import-cycles': ['error', cycles] },
  },
);
