// QEMU starts this for each connection that a guest makes to one of the lab's ports, with that connection as its input and output.
import { connect } from 'node:net';

const socket = connect({ host: '127.0.0.1', port: Number(process.argv[2]), noDelay: true });
process.stdin.pipe(socket).pipe(process.stdout);
socket.on('close', () => process.stdin.destroy());
for (const stream of [socket, process.stdin, process.stdout]) stream.on('error', () => socket.destroy());
