import { expect, test } from 'vitest';
import { settingsSchema } from '../../../model/settings/settings.js';
import { parseYamlText } from '../../../model/yaml/parse.js';

const read = (text: string) => parseYamlText(text, 'rescale.yaml', settingsSchema);

test('a command is named for its program, since the rest may be a secret', () => {
  const { checks } = read(
    'checks: [{ run: "curl -u a:b x" }, { run: "KEY=x ./a" }, { run: ./a, name: lag, timeout: 2s }]',
  );
  expect(checks.map(({ name }) => name)).toEqual(['curl', 'sh', 'lag']);
  expect(checks[2]).toEqual({ name: 'lag', run: './a', timeout: 2000 });
});

test.each([
  ['soak: 5', 'soak: "5" is not a duration'],
  ['soak: 9999h', 'the most is 500h'],
  ['window: 22:00-04:00 Mars/Olympus', 'window: There is no time zone'],
  ['hooks: { beforeDrain: [{ run: " " }] }', 'hooks.beforeDrain.0.run: The command is empty'],
  ['hooks: { beforeDrain: [{ run: a, timeout: 0 }] }', 'must be more than 0'],
  ['hooks: { preDrain: [] }', 'Did you mean "beforeDrain"?'],
  ['drain: { podSelector: "a b c" }', 'is not a label selector'],
  ['webhook: { url: "https://chat.example/secret" }', /^(?![^]*chat\.example)[^]*Did you mean "urlEnv"/],
])('refuses %s', (text, message) => expect(() => read(text)).toThrow(message));
