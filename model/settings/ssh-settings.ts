import { z } from 'zod';

/** One stop on the way to a node, as `ssh -J` spells it. */
export interface JumpHost {
  readonly user?: string;
  readonly host: string;
  readonly port?: number;
}

const LONGEST_HOP = 1000;
const JUMP_HOST = /^(?:ssh:\/\/)?(?:([^\s]+)@)?(?:\[([^\s\]]+)\]|([^\s:@[\]/]+))(?::(\d{1,5}))?$/;

/** The hops of `user@host:port,…`, nearest first. `none` has no hops; a malformed list is `undefined`. */
export function parseJumpHosts(text: string): JumpHost[] | undefined {
  if (text.toLowerCase() === 'none') return [];
  const hops: JumpHost[] = [];
  for (const part of text.split(',')) {
    if (part.length > LONGEST_HOP) return undefined;
    const [, user, bracketed, plain, digits] = JUMP_HOST.exec(part.trim()) ?? [];
    const host = bracketed ?? plain;
    const port = digits === undefined ? undefined : Number(digits);
    if (host === undefined || port === 0 || (port ?? 0) > 65535) return undefined;
    hops.push({ user, host, port });
  }
  return hops;
}

const path = z.string().min(1);
const user = z.string().regex(/^\S+$/, 'expected a user name, such as root');
const port = z.int().min(1).max(65535);
const jumpHost = z
  .string()
  .refine((text) => parseJumpHosts(text) !== undefined, 'expected [user@]host[:port], such as admin@203.0.113.7:22');

const nodeSchema = z.strictObject({
  host: z
    .string()
    .regex(/^[\w.:%-]+$/, 'expected a host name or an address, with no user or brackets')
    .refine((host) => !/^[^:]*:\d+$/.test(host), 'expected a host alone; the port has a key of its own')
    .optional(),
  port: port.optional(),
  user: user.optional(),
  jumpHost: jumpHost.optional(),
});

/** The `ssh:` section of rescale.yaml. What it leaves out comes from ~/.ssh/config, then from the defaults. */
export const sshSettingsSchema = z.strictObject({
  user: user.optional(),
  port: port.optional(),
  /** The only key to offer. A public key, or a locked one, is looked for in the agent. */
  identityFile: path.optional(),
  knownHostsFile: path.optional(),
  configFile: path.optional(),
  jumpHost: jumpHost.optional(),
  /** By server name. */
  nodes: z.record(z.string(), nodeSchema).optional(),
});

export type SshSettings = z.infer<typeof sshSettingsSchema>;
