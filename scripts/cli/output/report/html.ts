import type { Report } from '../../../../model/run/report.js';
import type { Block, Cell, Section } from './blocks.js';
import { type Markup, markup } from './markup.js';
import { evidence, overview } from './sections.js';
import { STYLE } from './style.js';
import { timeline } from './timeline.js';
import { figuresOf, formatTime, subjectOf, verdictOf } from './wording.js';

/** One file that loads nothing and runs nothing, so that it opens the same from a ticket years later. */
export function reportAsHtml(report: Report): string {
  const { label, tone, headline } = verdictOf(report);
  const subject = subjectOf(report);
  const figures = figuresOf(report).map(
    ({ label, value, note }) => markup`<div><dt>${label}</dt><dd><b>${value}</b><small>${note}</small></dd></div>`,
  );
  const page = markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${label}: ${subject}</title>
<style>${STYLE}</style>
</head>
<body>
<main>
<header class="${tone}">
<p>${subject} · ${formatTime(report.startedAt)} · ${report.job?.actor ?? report.by}</p>
<h1><strong>${label}:</strong> ${headline}</h1>
</header>
<dl class="figures">${figures}</dl>
${overview(report).map(section)}
${timeline(report)}
${evidence(report).map(section)}
</main>
</body>
</html>`;
  return page.text;
}

function section({ title, blocks }: Section): Markup {
  return markup`<section><h2>${title}</h2>${blocks.map(render)}</section>\n`;
}

function render(block: Block): Markup {
  switch (block.kind) {
    case 'paragraph':
      return markup`<p>${block.text}</p>`;
    case 'output':
      return markup`<pre>${block.text}</pre>`;
    case 'facts':
      return markup`<dl class="facts">${block.rows.map(([label, value]) => markup`<dt>${label}</dt><dd>${cell(value)}</dd>`)}</dl>`;
    case 'table': {
      const headings = block.headings.map((heading) => markup`<th>${heading}</th>`);
      const rows = block.rows.map((row) => markup`<tr>${row.map((value) => markup`<td>${cell(value)}</td>`)}</tr>\n`);
      return markup`<div class="table"><table><thead><tr>${headings}</tr></thead><tbody>${rows}</tbody></table></div>`;
    }
    case 'detail': {
      const content = markup`<summary>${block.summary}</summary>${block.blocks.map(render)}`;
      return block.open ? markup`<details open>${content}</details>` : markup`<details>${content}</details>`;
    }
  }
}

function cell(value: Cell): Markup {
  if (typeof value !== 'string') {
    return 'tone' in value
      ? markup`<span class="badge ${value.tone}">${value.text}</span>`
      : markup`<code>${value.code}</code>`;
  }
  const [, rounded, exact = '', rest = ''] = /^([\d.]+ \w+ )(\([\d,]+ bytes\))(.*)$/.exec(value) ?? [];
  if (rounded !== undefined) return markup`${rounded}<small class="whole">${exact}</small>${rest}`;
  // Names, times and types are not broken at their hyphens.
  return value.length <= 32 ? markup`<span class="whole">${value}</span>` : markup`${value}`;
}
