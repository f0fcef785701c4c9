import { Exit, type Program } from '../shell/process.js';
import type { System } from '../system.js';

interface Link {
  readonly ifname: string;
  readonly mtu: number;
  readonly ip: string | undefined;
}

/** `ip [-j] addr|link [show] [[dev] NAME]` */
export const ip: Program = (process) => {
  const flags = process.args.filter((word) => word.startsWith('-'));
  const unknown = flags.find((flag) => !/^--?(j(son)?|4)$/.test(flag));
  if (unknown) throw new Exit(`Option "${unknown}" is unknown, try "ip -help".`, 255);
  const [object = '', ...rest] = process.args.filter((word) => !word.startsWith('-'));
  const showsAddresses = object !== '' && 'address'.startsWith(object);
  if (!showsAddresses && !(object && 'link'.startsWith(object)))
    throw new Exit(`Object "${object}" is unknown, try "ip help".`);
  const [name, extra] = rest.filter((word) => !['show', 'list', 'dev'].includes(word));
  if (extra !== undefined) throw new Exit('RTNETLINK answers: Operation not supported', 2);

  const links = linksOf(process.system)
    .map((link, index) => describe(link, index + 1, process.system.machine.identity.id))
    .filter(({ ifname }) => name === undefined || ifname === name);
  if (links.length === 0) throw new Exit(`Device "${name ?? ''}" does not exist.`);
  if (flags.some((flag) => flag.includes('j'))) {
    return process.print(
      JSON.stringify(links.map((link) => (showsAddresses ? link : { ...link, addr_info: undefined }))),
    );
  }
  return process.print(
    ...links.flatMap((link) => [
      `${link.ifindex}: ${link.ifname}: <${link.flags.join()}> mtu ${link.mtu} state ${link.operstate} group default`,
      `    link/${link.link_type} ${link.address}`,
      ...(showsAddresses ? link.addr_info : []).map(
        ({ local, prefixlen, scope }) => `    inet ${local}/${prefixlen} scope ${scope} ${link.ifname}`,
      ),
    ]),
  );
};

function linksOf({ machine, image }: System): Link[] {
  return [
    { ifname: 'lo', mtu: 65536, ip: '127.0.0.1' },
    { ifname: 'eth0', mtu: 1500, ip: machine.identity.publicIp },
    ...(machine.privateIp ? [{ ifname: image.privateNic, mtu: 1450, ip: machine.privateIp }] : []),
  ];
}

interface Description extends Omit<Link, 'ip'>, Record<'operstate' | 'link_type' | 'address', string> {
  readonly ifindex: number;
  readonly flags: string[];
  readonly addr_info: { family: 'inet'; local: string; prefixlen: number; scope: string; label: string }[];
}

function describe({ ifname, mtu, ip: local }: Link, ifindex: number, serverId: number): Description {
  const isLoopback = ifname === 'lo';
  const mac = isLoopback ? '0'.repeat(12) : `960${ifindex}${(serverId % 2 ** 32).toString(16).padStart(8, '0')}`;
  const [prefixlen, scope] = isLoopback ? [8, 'host'] : [32, 'global'];
  return {
    ifindex,
    ifname,
    flags: [...(isLoopback ? ['LOOPBACK'] : ['BROADCAST', 'MULTICAST']), 'UP', 'LOWER_UP'],
    mtu,
    operstate: isLoopback ? 'UNKNOWN' : 'UP',
    link_type: isLoopback ? 'loopback' : 'ether',
    address: mac.replace(/..(?!$)/g, '$&:'),
    addr_info: local ? [{ family: 'inet', local, prefixlen, scope, label: ifname }] : [],
  };
}
