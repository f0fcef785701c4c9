import { createHash, generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { encode, Fields } from '../../clients/ssh/mux-channel.js';
import { scratchDirectory } from './command.js';

const TYPE = 'sk-ssh-ed25519@openssh.com';
const APPLICATION = 'ssh:';
const [FAILURE, LIST, LISTED, SIGN, SIGNED] = [5, 11, 12, 13, 14];
const USER_PRESENT = 1;

const sha256 = (data: string | Buffer) => createHash('sha256').update(data).digest();

/** The user's agent, with one FIDO key that signs as OpenSSH's PROTOCOL.u2f says. It stands in for the device. */
export async function startSecurityKey() {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  const blob = encode([TYPE, publicKey.export({ type: 'spki', format: 'der' }).subarray(-32), APPLICATION]);
  const key = { publicKey: `${TYPE} ${blob.toString('base64')}`, touches: 0, isTouched: true };

  function answer(request: Fields): Buffer[] {
    const type = request.byte();
    if (type === LIST) return [Buffer.of(LISTED), encode([1, blob, 'fido'])];
    if (type !== SIGN || !key.isTouched) return [Buffer.of(FAILURE)];
    request.bytes();
    const state = Buffer.concat([Buffer.of(USER_PRESENT), encode([++key.touches])]);
    const signature = sign(null, Buffer.concat([sha256(APPLICATION), state, sha256(request.bytes())]), privateKey);
    return [Buffer.of(SIGNED), encode([Buffer.concat([encode([TYPE, signature]), state])])];
  }

  const agent = createServer((socket) => {
    let unread = Buffer.alloc(0);
    socket.on('error', () => {});
    socket.on('data', (chunk: Buffer) => {
      unread = Buffer.concat([unread, chunk]);
      if (unread.length < 4 || unread.length < 4 + unread.readUInt32BE()) return;
      socket.write(encode([Buffer.concat(answer(new Fields(unread.subarray(4))))]));
      unread = Buffer.alloc(0);
    });
  });
  const path = join(scratchDirectory(), 'agent');
  await once(agent.listen(path), 'listening');
  onTestFinished(() => void agent.close());
  vi.stubEnv('SSH_AUTH_SOCK', path);
  return key;
}
