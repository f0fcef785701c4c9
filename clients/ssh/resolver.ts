import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { UsageError } from '../../model/util/errors.js';
import type { Setting } from './config-file.js';
import { localAccount } from './local-files.js';
import { Shells } from './shells.js';
import { SshConfig } from './ssh-config.js';
import { ConfigRejected, dumpOf, type Values } from './ssh-dump.js';

/** What one would type after `ssh`. */
export interface Query {
  readonly destination: string;
  /** The other names of the same machine, whose blocks count too. */
  readonly otherNames?: readonly string[];
  /** The operator has said where the machine is, so a `HostName` under another name does not count. */
  readonly hostIsGiven?: boolean;
  readonly user?: string | undefined;
  /** For when the configuration names none. */
  readonly defaultUser?: string | undefined;
  readonly port?: number | undefined;
  /** The way there is settled, whatever the configuration says. */
  readonly ignoreProxy?: boolean;
}

const LISTS = ['identityfile', 'certificatefile'];
const FILE_LISTS = ['userknownhostsfile', 'globalknownhostsfile'];
const COMMANDS = ['proxycommand', 'knownhostscommand'];
/** The keywords that decide where a connection goes, or how it logs in. */
const WEIGHTY = /^(hostname|user|port|identit\w+|proxy\w+|userknownhostsfile|certificatefile)$/;

/**
 * What the user's configuration sets for a host: from `ssh -G` or, if that is not available, from our own reading of
 * its simple rules.
 */
export class Resolver {
  readonly config: SshConfig;
  private readonly fileArgs: readonly string[];
  private defaults: Promise<Values> | undefined;

  constructor(
    readonly program: string | undefined,
    configFile: string | undefined,
    private readonly notify: (text: string) => void,
    private readonly shells = new Shells(),
  ) {
    this.config = new SshConfig(configFile);
    const { file } = this.config;
    // ssh takes the home directory from passwd. We go by $HOME, as every other program does.
    const findsItself = configFile === undefined && homedir() === localAccount().homedir;
    this.fileArgs = findsItself ? [] : ['-F', existsSync(file) ? file : '/dev/null'];
  }

  /** Leaves out what is as OpenSSH has it by default. Tokens and `~` in paths are still to be expanded. */
  async resolve(query: Query): Promise<Values> {
    if (this.program === undefined) return this.byPlainRules(query);
    try {
      return await this.byProgram(this.program, query);
    } catch (error) {
      if (!(error instanceof ConfigRejected)) throw error;
      const values = this.byPlainRules(query);
      this.notify(`ssh cannot read its configuration (${error.message}), so only the plain rules there are followed.`);
      return values;
    }
  }

  private async byProgram(program: string, query: Query): Promise<Values> {
    const { destination, defaultUser, port } = query;
    const user = query.user ?? (this.mayNameUser(query) ? undefined : defaultUser);
    const options = [
      ...(query.ignoreProxy ? ['ProxyCommand none'] : []),
      ...this.borrowed(query).map(({ keyword, text }) => `${keyword} ${text}`),
    ];
    const args = [
      ...this.fileArgs,
      ...(user === undefined ? [] : ['-l', user]),
      ...(port === undefined ? [] : ['-p', String(port)]),
      ...options.flatMap((option) => ['-o', option]),
    ];
    const { shells } = this;
    this.defaults ??= dumpOf(shells, program, ['-F', '/dev/null', 'defaults']);
    const [defaults, dump] = await Promise.all([this.defaults, dumpOf(shells, program, [...args, '--', destination])]);
    const values = new Map([...dump].filter(([keyword, value]) => String(value) !== String(defaults.get(keyword))));

    // These two are printed whether they were set or not.
    const names = namesOf(query);
    if (String(dump.get('hostname')) === destination.toLowerCase() && !this.hostName(query)) {
      values.delete('hostname');
    }
    const [printed = ''] = dump.get('user') ?? [];
    const mayHold = [...this.config.settingsFor(names), ...this.config.undecidedFor(names)];
    if (user !== undefined || mayHold.some(({ keyword, values }) => keyword === 'user' && values[0] === printed)) {
      values.set('user', [printed]);
    }
    // `Match user` and `%r` must see the user that we log in as.
    if (!values.has('user') && defaultUser !== undefined)
      return this.byProgram(program, { ...query, user: defaultUser });

    for (const keyword of [...FILE_LISTS, 'identityagent']) {
      const [value] = values.get(keyword) ?? [];
      if (value !== undefined) values.set(keyword, this.asWritten(keyword, value));
    }
    return values;
  }

  /** Whether the configuration may set a user. If it cannot, a second `ssh -G` for each node is saved. */
  private mayNameUser(query: Query): boolean {
    const { config } = this;
    const isHard = ({ keyword, conditions }: Setting): boolean =>
      keyword === 'canonicalizehostname' || conditions.some((block) => block.keyword === 'match');
    return config.first('user', namesOf(query)) !== undefined || config.settings.some(isHard);
  }

  /** What holds only under the machine's other names, and comes before any value for the destination. */
  private borrowed(query: Query): Setting[] {
    if (!query.otherNames?.length) return [];
    const own = new Set(this.config.settingsFor([query.destination]));
    return deciding(this.config.settingsFor(namesOf(query))).filter(
      (setting) => !own.has(setting) && (setting.keyword !== 'hostname' || setting === this.hostName(query)),
    );
  }

  private hostName(query: Query): Setting | undefined {
    return this.config.first('hostname', query.hostIsGiven ? [query.destination] : namesOf(query));
  }

  /** ssh prints these paths expanded and without quotes, with the home directory of passwd for `~` and `%d`. */
  private asWritten(keyword: string, printed: string): readonly string[] {
    const written = this.config.settings.filter((setting) => setting.keyword === keyword);
    const same = written.find(({ values }) => values.join(' ') === printed);
    if (same) return same.values;
    const home = `${localAccount().homedir ?? homedir()}/`;
    return (keyword === 'identityagent' ? [printed] : printed.split(/ (?=[/~])/)).map((path) => {
      const inHome = path.startsWith(home) && written.some(({ text }) => /~|%d/.test(text) && !text.includes(path));
      return (inHome ? `~/${path.slice(home.length)}` : path).replaceAll('%', '%%');
    });
  }

  private byPlainRules(query: Query): Values {
    const { config } = this;
    const { destination, user, defaultUser, port } = query;
    const host = this.hostName(query)?.values[0]?.replaceAll('%h', destination);
    const names = [...namesOf(query), ...(host === undefined ? [] : [host])];
    for (const { file } of config.undecidedFor(names).filter(({ keyword }) => WEIGHTY.test(keyword))) {
      this.notify(`A Match block in ${file} has no effect: only the ssh program can evaluate it.`);
    }
    const values = new Map<string, readonly string[]>(defaultUser === undefined ? [] : [['user', [defaultUser]]]);
    for (const setting of deciding(config.settingsFor(names))) {
      const { keyword } = setting;
      if (query.ignoreProxy && slotOf(keyword) === 'proxy') continue;
      values.set(keyword, [...(LISTS.includes(keyword) ? (values.get(keyword) ?? []) : []), ...valuesOf(setting)]);
    }
    if (host === undefined) values.delete('hostname');
    else values.set('hostname', [host]);
    if (user !== undefined) values.set('user', [user]);
    if (port !== undefined) values.set('port', [String(port)]);
    return values;
  }
}

function namesOf({ destination, otherNames = [] }: Query): string[] {
  return [destination, ...otherNames];
}

/** The first line of each keyword, and every line of those that add up. */
function deciding(settings: readonly Setting[]): Setting[] {
  return settings.filter(
    (setting) =>
      LISTS.includes(setting.keyword) ||
      settings.find(({ keyword }) => slotOf(keyword) === slotOf(setting.keyword)) === setting,
  );
}

/** Of ProxyJump and ProxyCommand, whichever comes first counts. */
function slotOf(keyword: string): string {
  return keyword === 'proxyjump' || keyword === 'proxycommand' ? 'proxy' : keyword;
}

function valuesOf({ keyword, text, values, file }: Setting): readonly string[] {
  const value = values.join(' ');
  if (keyword === 'port' && !(/^\d+$/.test(value) && Number(value) > 0 && Number(value) < 65536)) {
    throw new UsageError(`Port in ${file} is "${value}"; expected a number from 1 to 65535.`);
  }
  if (COMMANDS.includes(keyword)) return [text];
  return FILE_LISTS.includes(keyword) ? values : [value];
}
