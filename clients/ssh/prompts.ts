import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { UsageError } from '../../model/util/errors.js';
import { shellQuote } from '../workstation/program.js';

/** Sends the question to the socket, and prints the answer. No answer is a refusal. */
const RELAY =
  'const s = net.connect(process.argv[1]); s.end(process.argv[2]); s.pipe(process.stdout); ' +
  's.on("close", () => (process.exitCode = s.bytesRead ? 0 : 1)).on("error", () => {})';

/** One login's questions. */
interface Interview {
  /** Empty for a question that is not for us, such as one about a host key. */
  answer(question: string): Promise<string>;
  /** Returns the error, if the login was refused for a wrong answer. */
  end(outcome: 'in' | 'refused' | 'unknown'): UsageError | undefined;
}

/**
 * The passphrases and PINs that `ssh` asks for. Each is asked for once per run, and is reused for a second login only
 * after it has worked: a token locks itself after a few wrong PINs, and many nodes are logged in to at once.
 */
export class Prompts {
  private readonly proven = new Map<string, string>();
  private readonly wrong = new Set<string>();
  private turn: Promise<void> = Promise.resolve();

  constructor(private readonly ask: (subject: string) => Promise<string>) {}

  interview(): Interview {
    const given = new Map<string, string>();
    const asked: string[] = [];
    let taken: Promise<void> | undefined;
    let pass = (): void => undefined;
    let ended = false;
    return {
      answer: async (question) => {
        const subject = subjectOf(question);
        if (subject === undefined) return '';
        asked.push(subject);
        if (!this.proven.has(subject) && !taken) {
          taken = this.turn;
          const passed = new Promise<void>((resolve) => (pass = resolve));
          this.turn = taken.then(() => passed);
        }
        await taken;
        const known = this.proven.get(subject);
        if (known !== undefined || ended || this.wrong.has(subject)) return known ?? '';
        const answer = await this.ask(subject);
        given.set(subject, answer);
        return answer;
      },
      end: (outcome) => {
        ended = true;
        for (const [subject, answer] of given) {
          if (outcome === 'in') this.proven.set(subject, answer);
          else if (outcome === 'refused') this.wrong.add(subject);
        }
        pass();
        const subject = outcome === 'refused' ? asked.find((each) => this.wrong.has(each)) : undefined;
        if (subject === undefined) return undefined;
        return new UsageError(
          `The SSH login failed with what was typed for ${subject}. Try again, or load the key with ssh-add.`,
        );
      },
    };
  }
}

function subjectOf(question: string): string | undefined {
  const [, file, token] = /^Enter (?:passphrase for key '(.*)'|PIN for (.*)): $/.exec(question) ?? [];
  return token === undefined ? file : `${token} (its PIN)`;
}

/** Makes a program for SSH_ASKPASS in a private directory. It passes each question to `answer`. */
export async function serveAskpass(
  directory: string,
  answer: (question: string) => Promise<string>,
): Promise<{ program: string; close(): void }> {
  const [program, socket] = [join(directory, 'askpass'), join(directory, 'ask')];
  const relay = [process.execPath, '-e', RELAY, '--', socket].map(shellQuote).join(' ');
  // `none` is a message with no question: the request for a touch, which we make ourselves.
  writeFileSync(program, `#!/bin/sh\n[ "$SSH_ASKPASS_PROMPT" = none ] || exec ${relay} "$1"\n`, { mode: 0o700 });
  const server = createServer({ allowHalfOpen: true }, (client) => {
    client.on('error', () => client.destroy());
    text(client.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>)
      .then(answer)
      .then(
        (reply) => client.end(reply),
        () => client.destroy(),
      );
  });
  await once(server.listen(socket), 'listening');
  return { program, close: () => void server.close() };
}
