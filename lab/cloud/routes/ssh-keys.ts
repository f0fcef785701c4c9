import { createHash } from 'node:crypto';
import { z } from 'zod';
import { ApiError, parse } from '../errors.js';
import type { Project, SshKey } from '../project.js';
import { commonRoutes, namedBody, type Routes } from '../route.js';

const createBody = namedBody.extend({ public_key: z.string().regex(/^(ssh|ecdsa|sk)-\S+ \S+/) });

export function sshKeyRoutes(project: Project): Routes {
  const { sshKeys } = project;
  return {
    ...commonRoutes(project, sshKeys, { view }),
    'POST /ssh_keys': ({ body }) => {
      const { name, labels, public_key: publicKey } = parse(createBody, body);
      if (sshKeys.list().some((key) => fingerprint(key.publicKey) === fingerprint(publicKey))) {
        throw new ApiError('uniqueness_error', 'SSH key not unique', { fields: [{ name: 'public_key' }] });
      }
      return { ssh_key: view(sshKeys.add({ ...project.newEntity(name, labels), publicKey })) };
    },
  };
}

function view({ publicKey, ...fields }: SshKey): object {
  return { ...fields, public_key: publicKey, fingerprint: fingerprint(publicKey) };
}

function fingerprint(publicKey: string): string {
  const blob = Buffer.from(publicKey.split(/\s+/)[1] ?? '', 'base64');
  return createHash('md5')
    .update(blob)
    .digest('hex')
    .replace(/..(?!$)/g, '$&:');
}
