import { z } from 'zod';
import { parseJson } from '../../model/util/json.js';
import type { RemoteHost } from '../ssh/remote-host.js';
import { complaintOf, runK3s } from './k3s-command.js';
import type { K3sSetup } from './k3s-setup.js';
import type { ImageReading } from './port.js';

const inspectionSchema = z.object({ info: z.object({ imageSpec: z.object({ architecture: z.string() }) }) });

/** containerd pulls an image that has only one manifest whatever it was built for, so the pull alone proves nothing. */
export async function readImage(
  host: RemoteHost,
  setup: K3sSetup,
  image: string,
  timeoutMs: number,
): Promise<ImageReading> {
  if (image.startsWith('-')) return { problem: 'that is not the name of an image' };
  const inspect = async (): Promise<string | undefined> => {
    const { stdout } = await runK3s(host, setup, ['crictl', 'inspecti', '-o', 'json', image], { repeatable: true });
    return parseJson(stdout, inspectionSchema)?.info.imageSpec.architecture;
  };
  let architecture = await inspect();
  if (architecture !== undefined) return { architecture };
  const pull = await runK3s(host, setup, ['crictl', 'pull', image], { repeatable: true, timeoutMs });
  if (pull.code !== 0) return { problem: complaintOf(pull) };
  architecture = await inspect();
  return architecture === undefined ? { problem: 'crictl does not say what it was built for' } : { architecture };
}
