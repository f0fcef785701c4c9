import { expect, test } from 'vitest';
import { settingsSchema } from '../../../model/settings/settings.js';
import { Webhook, webhookUrl } from '../../../runbooks/operator/webhook.js';
import { startReceiver } from '../../support/receiver.js';

const started = { type: 'node-started', node: 'w-0', position: 1, of: 2 } as const;

function webhookTo(url: string, patienceMs = 30_000) {
  const problems: string[] = [];
  const run = { id: 'r1', command: 'apply', by: 'op@laptop' };
  return { webhook: new Webhook(url, run, (problem) => problems.push(problem), patienceMs), problems };
}

test("the cluster's words can mention nobody and link nowhere", async () => {
  const { url, received } = await startReceiver();
  await webhookTo(url).webhook.end('failed', '<!channel> @here [a](b) <a|b> & \x1b[2J');
  expect(received).toMatchObject([
    {
      event: 'failed',
      mrkdwn: false,
      text: 'k3s-rescale apply: failed. &lt;!channel&gt; @\u200bhere [a]\u200b(b) &lt;a|b&gt; &amp; \\u001b[2J',
    },
  ]);
});

test('a long failure keeps its cause and its remedy', async () => {
  const { url, received } = await startReceiver();
  await webhookTo(url).webhook.end('failed', `cause${'\njournal'.repeat(2000)}\nremedy`);
  expect(received[0]!.text).toMatch(/^k3s-rescale apply: failed\. cause[^]{1,2600}remedy$/);
});

test('a run with nothing to do says nothing', async () => {
  const { url, received } = await startReceiver();
  await webhookTo(url).webhook.end('finished', 'Nothing to do.');
  expect(received).toEqual([]);
});

test('a receiver that never answers is given up', async () => {
  const { webhook, problems } = webhookTo((await startReceiver(() => {})).url, 200);
  webhook.hear(started);
  await webhook.end('finished', 'Done.');
  expect(problems).toEqual(
    ['started', 'finished'].map((event) => expect.stringContaining(`"${event}" message: no answer in 0.2s`)),
  );
});

test('a redirect is not followed', async () => {
  const other = await startReceiver();
  const { webhook, problems } = webhookTo(
    (await startReceiver((reply) => reply.writeHead(307, { location: other.url }).end())).url,
  );
  await webhook.end('failed', 'No.');
  expect([other.received, problems]).toEqual([[], [expect.stringContaining('it answered 307')]]);
});

test('a receiver that is gone is named by the cause, not by its URL', async () => {
  const { url, close } = await startReceiver();
  close();
  const { webhook, problems } = webhookTo(url);
  await webhook.end('failed', 'No.');
  expect(problems).toEqual(['The webhook did not accept the "failed" message: ECONNREFUSED. The run is not affected.']);
});

test.each([
  ['CHAT', {}, 'CHAT is not set'],
  ['CHAT', { CHAT: 'chat.example/s3cr3t' }, 'must hold an http or https URL'],
  ['CHAT', { CHAT: 'https://me:s3cr3t@chat.example/' }, 'no user or password'],
  ['https://chat.example/s3cr3t', {}, 'takes the name of an environment variable'],
])('refuses urlEnv %s with %j, and does not show it', (urlEnv, env, message) => {
  const read = () => webhookUrl(settingsSchema.parse({ webhook: { urlEnv } }), env);
  expect(read).toThrow(message);
  expect(read).not.toThrow('s3cr3t');
});
