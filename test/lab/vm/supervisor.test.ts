import { expect, test } from 'vitest';
import { answer } from '../../../lab/vm/supervisor.js';

const PEM = { ca: 'CA', cert: 'CERT', key: 'SECRET KEY' };
const CONFIG = 'token: right\nnode-name: w0\nkubelet-arg: [cloud-provider=external, max-pods=50]\n';

function scriptFor(...texts: string[]): string {
  const lines = texts.map(
    (text, index) => `${btoa(text)} ${index === 0 ? 'config.yaml' : `config.yaml.d/${index}.yaml`}`,
  );
  return answer(lines.join('\n'), PEM, (token) => token === 'right');
}

test("drop-ins add to the kubelet's arguments, which stay one word each", () => {
  const command = scriptFor(CONFIG, 'kubelet-arg+: ["eviction-hard=memory.available<1Gi"]').split('\n').at(-1);
  expect(command).toMatch(
    /^exec \S+kubelet .*--hostname-override=w0.*--max-pods=50.* '--eviction-hard=memory.available<1Gi'$/,
  );
});

test.each([
  ['a wrong token', ['token: wrong'], 'does not accept the token'],
  ['a file that is no YAML', [CONFIG, 'kubelet-arg: ['], 'yaml:'],
])('%s ends k3s, and gets no credentials', (_title, texts, reason) => {
  const script = scriptFor(...texts);
  expect(script).toMatch(/^echo .*level=fatal.*; exit 1$/);
  expect(script).toContain(reason);
  expect(script).not.toContain(PEM.key);
});
