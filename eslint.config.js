import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

/** Each layer, and the other layers that it may import. */
const LAYERS = {
  scripts: ['runbooks', 'clients', 'inspector', 'model', 'lab'],
  stacks: ['model'],
  runbooks: ['clients', 'inspector', 'model'],
  clients: ['inspector', 'model'],
  inspector: ['model'],
  model: [],
  lab: [],
};

function importDirection(layer, allowed) {
  const forbidden = Object.keys(LAYERS).filter((other) => other !== layer && !allowed.includes(other));
  const patterns = [
    {
      regex: `^(\\.\\./)+(${forbidden.join('|')})/`,
      message: `${layer}/ may import: ${allowed.join(', ') || 'no layer'}.`,
    },
  ];
  if (layer !== 'stacks') {
    patterns.push({ regex: '^(cdktf|constructs|#hcloud/.*)$', message: 'Only stacks/ and main.ts know about CDKTF.' });
  }
  return { files: [`${layer}/**/*.ts`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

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
  // A step for a base class suits its subclass, and the rule has that backwards.
  { files: ['runbooks/**/*.ts'], rules: { '@typescript-eslint/no-unsafe-class-instance-assignment': 'off' } },
  { files: ['test/**/*.ts', 'vitest.config.ts'], extends: [tseslint.configs.recommended] },
  Object.entries(LAYERS).map(([layer, allowed]) => importDirection(layer, allowed)),
);
