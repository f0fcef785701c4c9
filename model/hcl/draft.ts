// Finds an edit that meets the goals and changes no other server. It is a draft until a plan has confirmed it.
import { literal } from './edit.js';
import { type Forecast, forecaster, type Goal, normalised } from './forecast.js';
import { expandPool } from './kube-hetzner.js';
import type { Rewrite, SourceFile } from './places.js';
import type { Sources, Splice } from './sources.js';
import { dropExceptions, fill, makeException, replace } from './splices.js';
import { scalarsIn, type Site } from './values.js';

export interface Draft {
  readonly rewrites: readonly Rewrite[];
  /** Names the places that it edits. To get another draft, pass them back as `ruledOut`. */
  readonly moves: readonly string[];
  /** It depends on a value that we could not evaluate, so only a plan can tell what it does. */
  readonly isGuess: boolean;
  /** The servers that it changes too, though they were not asked for. */
  readonly alsoChanges: readonly Goal[];
}

export interface Problem {
  readonly sources: Sources;
  readonly variables: ReadonlyMap<string, unknown>;
  /** One for every server, including those that must stay as they are. */
  readonly goals: readonly Goal[];
  readonly ruledOut?: ReadonlySet<string>;
  /** The files before our earlier edits. Editing those leaves no temporary per-node overrides behind. */
  readonly original?: Sources;
}

interface Move {
  readonly id: string;
  readonly file: SourceFile;
  readonly after: Forecast;
}

/** The best draft, which has `alsoChanges` if nothing narrower can be written. Undefined if no place was found. */
export function draftEdit(problem: Problem): Draft | undefined {
  const { sources, goals, original } = problem;
  const forecast = forecaster(sources, problem.variables);
  const now = forecast(sources);
  // If the files seem to disagree with the plan, we have misread them.
  const isMisread = goals.some(
    (goal) =>
      goal.wanted !== goal.configured && (normalised(now.valueOf(goal), goal) ?? goal.configured) !== goal.configured,
  );
  const search = new Search(problem, forecast);
  const direct = search.from(now);
  if (direct && isMisread) return { ...direct, isGuess: true };
  const afresh = original && search.exactFrom(original);
  return original && afresh ? search.tidied(original, afresh) : search.tidied(sources, direct);
}

/** How many characters the edits add to the files. */
export function growth({ rewrites }: Pick<Draft, 'rewrites'>): number {
  return rewrites.reduce((sum, { file, text }) => sum + text.length - file.text.length, 0);
}

export function isExact({ isGuess, alsoChanges }: Draft): boolean {
  return !isGuess && alsoChanges.length === 0;
}

class Search {
  constructor(
    private readonly problem: Problem,
    private readonly forecast: (edited: Sources) => Forecast,
  ) {}

  /** Meets the goals one by one. No move undoes another, so it never has to backtrack. */
  from(start: Forecast): Draft | undefined {
    const { goals } = this.problem;
    const moves: string[] = [];
    let state = start;
    for (const goal of goals) {
      const outcome = state.outcomeOf(goal);
      const isAsked = goal.wanted !== goal.configured;
      if (outcome === undefined || outcome === goal.wanted || (!isAsked && outcome !== start.outcomeOf(goal))) continue;
      const move = this.choose(state, goal);
      if (!move) return undefined;
      moves.push(move.id);
      state = move.after;
    }
    const outcomes = goals.map((goal) => ({ goal, outcome: state.outcomeOf(goal) }));
    return {
      rewrites: state.modules.sources.rewrites,
      moves,
      isGuess: outcomes.some(({ outcome }) => outcome === undefined),
      alsoChanges: outcomes
        .filter(({ goal, outcome }) => ![undefined, goal.wanted, goal.later].includes(outcome))
        .map(({ goal }) => goal),
    };
  }

  exactFrom(start: Sources): Draft | undefined {
    const draft = this.from(this.forecast(start));
    return draft && isExact(draft) && draft.rewrites.every(({ file }) => file.owner !== 'given') ? draft : undefined;
  }

  /** `draft`, or a shorter one without the per-node overrides that the goals make unnecessary. */
  tidied(start: Sources, draft: Draft | undefined): Draft | undefined {
    const first = this.forecast(start);
    const tried = new Set<string>();
    let [state, best] = [first, draft];
    for (const goal of this.problem.goals.filter((each) => first.outcomeOf(each) !== each.wanted)) {
      const { sources } = state.modules;
      const [splice] = state.valueOf(goal).trail.flatMap((site) => dropExceptions(sources, site) ?? []);
      const id = `${String(splice?.file.name)} ${String(splice?.start)}`;
      if (!splice || tried.has(id)) continue;
      tried.add(id);
      const plainer = sources.spliced(splice);
      const rival = this.exactFrom(plainer);
      if (!rival || (best && isExact(best) && growth(best) <= growth(rival))) continue;
      [state, best] = [this.forecast(plainer), rival];
    }
    return best;
  }

  private choose(state: Forecast, goal: Goal): Move | undefined {
    const { goals } = this.problem;
    const disturbed = ({ after }: Move): Goal[] =>
      goals.filter((other) => ![other.wanted, state.outcomeOf(other)].includes(after.outcomeOf(other)));
    const tried: Move[] = [];
    for (const rivals of this.candidates(state, goal)) {
      const working = rivals.filter(({ after }) => after.outcomeOf(goal) === goal.wanted);
      const met = ({ after }: Move): number => goals.filter((other) => after.outcomeOf(other) === other.wanted).length;
      const [best] = working.filter((move) => disturbed(move).length === 0).sort((a, b) => met(b) - met(a));
      if (best) return best;
      // An edit inside a module also affects the module's other calls, which are other pools and may be control planes.
      tried.push(...working.filter(({ file }) => file.owner !== 'module'));
    }
    // An edit that gives other servers the same value is still useful for the whole pool. One that makes their value
    // unknown is not.
    const wider = tried
      .filter((move) => disturbed(move).every((other) => move.after.outcomeOf(other) === goal.wanted))
      .sort((a, b) => disturbed(a).length - disturbed(b).length);
    const early = wider.find((move) => disturbed(move).every(({ later }) => later === goal.wanted));
    return early ?? this.guesses(state, goal)[0] ?? wider[0];
  }

  /**
   * In order of preference: the root module as it is, the root module with a default written out, then the operator's
   * own modules.
   */
  private *candidates(state: Forecast, goal: Goal): Generator<Move[]> {
    yield* this.edits(state, goal, ['root', 'given']);
    const { sources } = state.modules;
    const writtenOut = (owner: SourceFile['owner']): Splice[] =>
      state
        .valueOf(goal)
        .gaps.flatMap((gap) =>
          gap.fallback !== undefined && gap.file.owner === owner ? (fill(sources, gap, gap.fallback) ?? []) : [],
        );
    const map = expandPool(state.modules, goal.address).splice;
    for (const splice of [...writtenOut('root'), ...(map ? [map] : [])]) {
      yield* this.edits(this.forecast(sources.spliced(splice)), goal, ['root']);
    }
    // Overwriting an expression there would leave the operator's own literal without effect.
    if (this.guesses(state, goal).length > 0) return;
    yield* this.edits(state, goal, ['module']);
    for (const splice of writtenOut('module'))
      yield* this.edits(this.forecast(sources.spliced(splice)), goal, ['module']);
  }

  /**
   * First the literal itself, then an entry that would override it or an expression that it passes through, then a
   * per-node override.
   */
  private *edits(state: Forecast, goal: Goal, owners: readonly SourceFile['owner'][]): Generator<Move[]> {
    const { sources } = state.modules;
    const { trail, gaps } = state.valueOf(goal);
    const sites = trail.filter(({ file, expression }) => owners.includes(file.owner) && expression.start >= 0);
    const replacing = (site: Site): Move[] => this.move(state, 'set', replace(sources, site, goal.wanted));
    const isLiteral = ({ expression }: Site): boolean => expression.kind === 'literal';
    const [origin] = sites.filter(isLiteral);
    if (origin) yield replacing(origin);

    const additions = gaps
      .filter(
        ({ file, fallback, container }) =>
          owners.includes(file.owner) && file.owner !== 'given' && fallback === undefined && container.start >= 0,
      )
      .flatMap((gap) => this.move(state, `add ${gap.path.join()}`, fill(sources, gap, literal(goal.wanted))));
    const [nearest, ...others] = sites.filter((site) => !isLiteral(site));
    yield [...additions, ...(nearest ? replacing(nearest) : [])];
    for (const site of others) yield replacing(site);
    for (const site of sites) yield this.move(state, 'except', makeException(sources, site, goal.wanted));
  }

  /** For a value that we cannot evaluate: each of the operator's literals that it may come from. */
  private guesses(state: Forecast, goal: Goal): Move[] {
    const value = state.valueOf(goal);
    if (value.kind !== 'unknown') return [];
    return scalarsIn(value)
      .filter((part) => normalised(part, goal) === goal.configured && goal.argument === 'server_type')
      .flatMap(({ trail }) =>
        trail.slice(0, 1).filter(({ file, expression }) => file.owner === 'root' && expression.start >= 0),
      )
      .flatMap((site) => this.move(state, 'set', replace(state.modules.sources, site, goal.wanted)));
  }

  private move({ modules: { sources } }: Forecast, kind: string, splice: Splice | undefined): Move[] {
    const id = `${kind} ${String(splice?.file.name)} ${String(splice?.start)}`;
    return !splice || this.problem.ruledOut?.has(id)
      ? []
      : [{ id, file: splice.file, after: this.forecast(sources.spliced(splice)) }];
  }
}
