import { markup } from './markup.js';

export const STYLE = markup`
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --ink: #1b2330; --soft: #5a6577; --line: #e1e5eb;
  --good: #14713d; --bad: #b9252b; --warn: #8a5a00;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #10141a; --card: #191f28; --ink: #e5e9f0; --soft: #9aa6b8; --line: #2c3542;
    --good: #5bd08b; --bad: #ff8a8a; --warn: #efbb55;
  }
}
* { box-sizing: border-box; print-color-adjust: exact; }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, "Segoe UI", "Liberation Sans", sans-serif; }
main { max-width: 1080px; margin: 0 auto; padding: 28px 16px 48px; display: grid; grid-template-columns: minmax(0, 1fr); gap: 14px; }
h1, h2, p, dd, td, pre { overflow-wrap: anywhere; }
small, dt, th, header p, .quiet { color: var(--soft); }
code, pre { font: 13px/1.55 ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; }
.good { --tone: var(--good); } .bad { --tone: var(--bad); } .warn { --tone: var(--warn); } .quiet { --tone: var(--soft); }

header, section, .figures div { background: var(--card); border: 1px solid var(--line); border-radius: 10px; padding: 18px 22px; }
header { border-left: 6px solid var(--tone); }
header p { margin: 0 0 4px; font-size: 14px; }
h1 { margin: 0; font-size: 25px; line-height: 1.25; font-weight: 500; }
h1 strong { color: var(--tone); }
h2 { margin: 0; font-size: 17px; }
section > * + * { margin: 12px 0 0; }
pre { padding: 12px 14px; background: var(--page); border-radius: 6px; white-space: pre-wrap; }
summary { cursor: pointer; font-weight: 600; font-size: 14px; }

.figures { margin: 0; display: grid; grid-template-columns: repeat(auto-fit, minmax(160px, 1fr)); gap: 14px; }
.figures div { padding: 14px 22px; }
.figures dt { font-size: 13px; }
.figures dd { margin: 0; }
.figures small { display: block; line-height: 1.35; }
.figures b { display: block; font-size: 24px; line-height: 1.35; }
.facts { display: grid; grid-template-columns: 8em minmax(0, 1fr); gap: 4px 16px; font-size: 14px; }
.facts dd { margin: 0; }

.table { overflow-x: auto; }
table { width: 100%; min-width: 620px; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 5px 18px 5px 0; text-align: left; vertical-align: baseline; }
th { font-size: 12px; font-weight: 600; white-space: nowrap; }
tbody tr { border-top: 1px solid var(--line); }
td .whole { white-space: nowrap; }
.badge {
  padding: 1px 9px; border-radius: 10px; font-size: 12.5px; font-weight: 600; white-space: nowrap;
  color: var(--tone); background: color-mix(in srgb, var(--tone) 12%, transparent);
}

.timeline { min-width: 720px; display: grid; grid-template-columns: fit-content(240px) 1fr; column-gap: 16px; font-size: 14px; }
.timeline > span { padding-top: 6px; overflow-wrap: anywhere; }
.timeline i { position: absolute; font-style: normal; }
.axis, .lane { position: relative; overflow: hidden; background: linear-gradient(to right, var(--line) 1px, transparent 1px) 0 0 / var(--tick) 100%; }
.axis { height: 20px; font-size: 12px; color: var(--soft); }
.axis i { padding-left: 5px; }
.lane { min-height: 40px; }
.bar { top: 6px; height: 22px; min-width: 2px; overflow: hidden; white-space: nowrap; text-align: center; font-size: 11px; line-height: 22px; color: #fff; box-shadow: inset -1px 0 var(--card); }
.lane .rule { top: 30px; height: 3px; }
.lane .api { top: 35px; }
.look { background: #b9c2d0; color: #1b2330; } .save { background: #0e7f8c; } .empty { background: #e9a93a; color: #1b2330; }
.change { background: #6d48c9; } .verify { background: #2a72d4; } .settle { background: #23864f; }
.failed { background: #d12f35; min-width: 6px; z-index: 1; }
.unfinished { background: repeating-linear-gradient(135deg, #5a6577 0 3px, #e9a93a 3px 6px); min-width: 8px; margin-left: -8px; }
.out { background: var(--ink); } .api { background: #e0489a; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; padding: 0; list-style: none; font-size: 12.5px; color: var(--soft); }
.legend i { display: inline-block; width: 11px; height: 11px; margin: 0 6px 0 0; vertical-align: middle; }
.legend .rule { width: 16px; height: 3px; }

@media (max-width: 560px) {
  header, section, .figures div { padding: 14px; }
  h1 { font-size: 20px; }
  .facts { grid-template-columns: minmax(0, 1fr); gap: 0; }
  .facts dd { margin-bottom: 6px; }
}
@media print {
  body { background: none; }
  main { display: block; padding: 0; zoom: 0.72; }
  main > * { margin-bottom: 14px !important; }
  tr, .timeline { break-inside: avoid; }
  details::details-content { content-visibility: visible; }
}
`;
