import { z } from 'zod';
import { runProgram } from '../../clients/workstation/program.js';
import { MINUTE } from '../../model/util/duration.js';
import { Failure } from '../../model/util/errors.js';

interface CommentPlace {
  readonly repository: string;
  readonly pullRequest: string;
  /** Tells apart the comments of several gates on one pull request. */
  readonly key: string;
}

const pagesSchema = z.array(
  z.array(z.object({ id: z.number(), body: z.string().nullish(), user: z.object({ type: z.string() }).nullish() })),
);

/** Updates the gate's comment on a pull request, or writes the first one. */
export async function keepOneComment({ repository, pullRequest, key }: CommentPlace, markdown: string): Promise<void> {
  const marker = `<!-- k3s-rescale:${encodeURIComponent(key)} -->`;
  const issues = `repos/${repository}/issues`;
  const pages = pagesSchema.parse(
    JSON.parse(await api(['--paginate', '--slurp', `${issues}/${pullRequest}/comments`])),
  );
  // Anyone can paste the marker; a verdict must not end up in a comment that its author can edit.
  const ours = pages.flat().find(({ body, user }) => user?.type === 'Bot' && body?.startsWith(marker));
  const request = ours ? ['PATCH', `${issues}/comments/${ours.id}`] : ['POST', `${issues}/${pullRequest}/comments`];
  await api(['--method', ...request, '--input', '-'], JSON.stringify({ body: `${marker}\n${markdown}` }));
}

async function api(args: readonly string[], input?: string): Promise<string> {
  const { code, stdout, stderr } = await runProgram('gh', ['api', ...args], { input, timeoutMs: MINUTE });
  if (code !== 0) throw new Failure(stderr.trim() || 'gh did not answer');
  return stdout;
}
