#!/usr/bin/env node
// Answers `gh api` for the comments of one pull request, which it keeps in a file.
import { readFileSync, writeFileSync } from 'node:fs';
import process from 'node:process';

const { STAND_IN_COMMENTS: file, GH_TOKEN: token } = process.env;
const comments = JSON.parse(readFileSync(file, 'utf8'));
const call = process.argv.slice(2).join(' ');
const body = () => JSON.parse(readFileSync(0, 'utf8')).body;
const [, edited] = /^api --method PATCH repos\/example\/infra\/issues\/comments\/(\d+) --input -$/.exec(call) ?? [];

function refuse(message) {
  process.stderr.write(`gh: ${message}\n`);
  process.exitCode = 1;
}

if (token && call === 'api --paginate --slurp repos/example/infra/issues/7/comments') {
  process.stdout.write(JSON.stringify(comments.map((comment) => [comment])));
} else if (token !== 'may-write') {
  refuse('Resource not accessible by integration (HTTP 403)');
} else if (call === 'api --method POST repos/example/infra/issues/7/comments --input -') {
  comments.push({ id: comments.length + 1, user: { type: 'Bot' }, body: body() });
} else if (edited) {
  comments.find(({ id }) => id === Number(edited)).body = body();
} else {
  refuse('Not Found (HTTP 404)');
}
writeFileSync(file, JSON.stringify(comments));
