import { listenForSsh } from './ssh/listener.js';

export const JUMP_USER = 'nat-router';

interface JumpHostOptions {
  readonly authorizedKeys: readonly string[];
  /** The loopback port of the guest that has this address. Anything else is refused. */
  readonly route: (host: string, port: number) => number | undefined;
}

export interface JumpHost {
  readonly sshPort: number;
  readonly hostKey: string;
  close(): Promise<void>;
}

/** kube-hetzner's NAT router, as far as SSH goes: it forwards to the lab's guests, and runs no command. */
export async function startJumpHost({ authorizedKeys, route }: JumpHostOptions): Promise<JumpHost> {
  const listener = await listenForSsh({
    admits: () => true,
    authorizedKeys: (user) => (user === JUMP_USER ? authorizedKeys : []),
    route,
  });
  return { sshPort: listener.port, hostKey: listener.hostKey, close: () => listener.close() };
}
