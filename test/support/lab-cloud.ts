import { expect, onTestFinished } from 'vitest';
import { startCloud } from '../../lab/cloud/cloud.js';
import { Faults } from '../../lab/faults.js';

export const TOKEN = 'lab-token-'.padEnd(64, '0');

// Tests pick fields out of whatever the API sent.
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Json = any;

export interface Exchange {
  method: string;
  path: string;
  status: number;
  headers: Headers;
  body: Json;
}

/** A cloud that lasts as long as the current test. Its guests obey the power button unless they are told not to. */
export async function testCloud({ pace = 0.02, guestsObey = true } = {}) {
  const faults = new Faults();
  const cloud = await startCloud({ token: TOKEN, faults, pace });
  onTestFinished(() => cloud.close());

  /** What the machines went through, such as `a power-off hard`. */
  const history: string[] = [];
  cloud.on('machine-created', (machine) => {
    const { name } = machine.identity;
    machine.on('power-on', () => history.push(`${name} power-on`));
    machine.on('power-off', (how) => history.push(`${name} power-off ${how}`));
    machine.on('type-change', (_from, to) => history.push(`${name} ${to.serverType} ${to.diskGb}`));
    if (guestsObey) machine.on('power-button', () => machine.powerOff('graceful'));
  });

  const exchanges: Exchange[] = [];
  async function call(method: string, path: string, body?: unknown, headers = {}): Promise<Exchange> {
    const response = await fetch(cloud.endpoint + path, {
      method,
      headers: { Authorization: `Bearer ${TOKEN}`, ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    const json = response.headers.get('Content-Type') === 'application/json';
    const reply = json ? await response.json() : await response.text();
    const exchange = { method, path, status: response.status, headers: response.headers, body: reply };
    exchanges.push(exchange);
    return exchange;
  }
  const get = async (path: string) => (await call('GET', path)).body;

  /** Posts, and waits for the actions that this starts. Returns the reply, with `action` as it ended. */
  async function post(path: string, body: object = {}): Promise<Json> {
    const { status, body: reply } = await call('POST', path, body);
    expect(status, JSON.stringify(reply)).toBe(201);
    for (const action of [reply.action ?? [], reply.next_actions ?? []].flat()) {
      while (action.status === 'running') Object.assign(action, (await get(`/actions/${action.id}`)).action);
    }
    return reply;
  }

  async function createServer(name: string, fields: object = {}): Promise<number> {
    const body = { name, server_type: 'cax11', image: 'ubuntu-24.04', location: 'nbg1', ...fields };
    return (await post('/servers', body)).server.id;
  }

  /** The status and error code of a call, such as `423 locked`. */
  async function refusal(method: string, path: string, body?: unknown): Promise<string> {
    const reply = await call(method, path, body);
    return `${reply.status} ${reply.body.error?.code}`;
  }

  const server = async (id: number) => (await get(`/servers/${id}`)).server;
  return { cloud, faults, history, exchanges, call, get, post, refusal, createServer, server };
}
