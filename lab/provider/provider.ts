import { promisify } from 'node:util';
import { Server, ServerCredentials, type handleUnaryCall } from '@grpc/grpc-js';
import { diagnosticsOf, handlers, type Handler, type Session } from './calls.js';
import { Client } from './client.js';
import { providerService, type Request } from './protocol.js';
import { loadSchemas } from './schema.js';

interface ProviderOptions {
  /** The API, with `/v1`. A configuration cannot send the provider anywhere else. */
  readonly endpoint: string;
  /** Used unless the configuration has a token: the provider cannot see Terraform's environment. */
  readonly token: string;
}

interface Provider {
  /** The value for `TF_REATTACH_PROVIDERS`. */
  readonly reattach: string;
  close(): Promise<void>;
}

/**
 * Starts a stand-in for the hcloud provider in this process, for any number of Terraform or OpenTofu runs.
 * Those must be started asynchronously from here, or they wait for a provider that is waiting for them.
 */
export async function startProvider(options: ProviderOptions): Promise<Provider> {
  // A run keeps to one connection, so Ctrl-C in one run stops only its own calls.
  const sessions = new Map<string, Session>();
  const serve =
    (handler: Handler): handleUnaryCall<Request, object> =>
    (call, respond) => {
      const session = sessions.get(call.getPeer()) ?? newSession(options);
      sessions.set(call.getPeer(), session);
      let answered = false;
      // A real provider ends with a Terraform that is killed, and makes no further call.
      call.on('cancelled', () => answered || session.stop());
      void Promise.resolve()
        .then(() => handler(call.request, session))
        .catch((error: unknown) => ({ diagnostics: diagnosticsOf(error) }))
        .then((reply) => {
          answered = true;
          respond(null, reply);
        });
    };

  const server = new Server();
  const served = Object.entries(handlers(loadSchemas())).map(([name, handler]) => [name, serve(handler)] as const);
  server.addService(providerService(), Object.fromEntries(served));
  const port = await promisify(server.bindAsync.bind(server))('127.0.0.1:0', ServerCredentials.createInsecure());

  const address = { Network: 'tcp', String: `127.0.0.1:${port}` };
  return {
    reattach: JSON.stringify({
      'hetznercloud/hcloud': { Protocol: 'grpc', ProtocolVersion: 6, Pid: process.pid, Test: true, Addr: address },
    }),
    close() {
      for (const session of sessions.values()) session.stop();
      server.forceShutdown();
      return Promise.resolve();
    },
  };
}

function newSession({ endpoint, token: defaultToken }: ProviderOptions): Session {
  let token = defaultToken;
  let firstPollMs: number | undefined;
  let running = new AbortController();
  return {
    client: () => new Client(endpoint, token, running.signal, firstPollMs),
    configure(settings) {
      // A later run may come from the same port as an earlier one.
      if (running.signal.aborted) running = new AbortController();
      token = typeof settings.token === 'string' ? settings.token : defaultToken;
      const interval = typeof settings.poll_interval === 'string' ? /^(\d+)ms$/.exec(settings.poll_interval) : null;
      firstPollMs = interval && settings.poll_function !== 'constant' ? Number(interval[1]) : undefined;
      if (token.length !== 64) throw new Error('entered token is invalid (must be exactly 64 characters long)');
    },
    stop: () => running.abort(new Error('context canceled')),
  };
}
