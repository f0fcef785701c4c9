import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { reportAsHtml } from '../../../../../scripts/cli/output/report/html.js';
import { run, scratchDirectory } from '../../../../support/command.js';
import { requireHost } from '../../../../support/host.js';
import { logText, logWith, reportFrom } from '../../../../support/runs.js';

const FLAGS =
  '--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync';
const HOSTILE = '"><img src=x><script>document.title=1</script></pre>';

/** The report has no script, so a page around it does the measuring. */
const MEASURE = `onload = () => {
  document.body.textContent = encodeURIComponent(JSON.stringify([...document.querySelectorAll('iframe')].map(({ contentDocument: page }) => {
    const all = (selector) => [...page.querySelectorAll(selector)];
    return {
      headline: page.querySelector('h1').textContent,
      colour: page.defaultView.getComputedStyle(page.querySelector('h1 strong')).color,
      overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
      foreign: all('script, img, link, iframe, [src], [href]').length,
      failedBars: all('.bar.failed').filter((bar) => bar.getBoundingClientRect().width > 0).map(({ title }) => title.split(':')[0]),
      outages: all('.lane .out').map((rule) => rule.getBoundingClientRect()).map(({ left, right }) => [left, right]),
    };
  })));
};`;

test('Chromium lays the report out, on a desk and on a phone, and names stay text', async (context) => {
  requireHost(context, ['chromium']);
  const directory = scratchDirectory();
  const pages = [
    [logText('done'), 1200],
    [logText('failed'), 380],
    [logWith(HOSTILE), 1200],
  ] as const;
  const frames = pages.map(([log, width], index) => {
    writeFileSync(join(directory, `${index}.html`), reportAsHtml(reportFrom(log)));
    return `<iframe src="${index}.html" width="${width}"></iframe>`;
  });
  writeFileSync(join(directory, 'all.html'), `<script>${MEASURE}</script>${frames.join('')}`);
  const asRoot = process.getuid?.() === 0 ? ['--no-sandbox'] : [];
  const own = [`--user-data-dir=${directory}/profile`, '--allow-file-access-from-files', '--dump-dom'];
  const { stdout } = await run('chromium', [...FLAGS.split(' '), ...asRoot, ...own, `file://${directory}/all.html`]);
  const [good, failed, hostile] = JSON.parse(decodeURIComponent(/<body>(.*)<\/body>/.exec(stdout)![1]!));

  const sound = { overflows: false, foreign: 0 };
  expect(good).toMatchObject({ ...sound, headline: 'Done: 3 nodes resized to cax21, and verified', failedBars: [] });
  expect(failed).toMatchObject({ ...sound, failedBars: ['disk'] });
  expect(failed.colour).not.toBe(good.colour);
  expect(hostile).toMatchObject({ ...sound, headline: expect.stringContaining(HOSTILE) });
  const edges: number[] = good.outages.flat();
  expect(new Set(edges).size).toBe(6);
  expect(edges, 'one node is out at a time').toEqual(edges.toSorted((a, b) => a - b));
});
