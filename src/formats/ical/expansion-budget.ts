import { DAY_MS, fromFloatingMs, toFloatingMs } from '../../time/local-date-time.ts';
import { expandRecurrence, parseStoredRule, type Recurrence } from '../../time/recurrence.ts';
import { type RecurrenceRule, serializeRule } from '../../time/rule.ts';
import { listRuleTimes } from '../../time/rule-times.ts';

export const YEAR_MS = 365.25 * DAY_MS;

/** A rule and its start, in floating time. */
export interface AnchoredRule {
  rule: RecurrenceRule;
  startMs: number;
}

export class BudgetExceededError extends Error {
  readonly scope: 'file' | 'entry';
  constructor(scope: BudgetExceededError['scope']) {
    super(`The expansion budget for one ${scope} is exceeded`);
    this.scope = scope;
  }
}

/** A unit is about a microsecond. Counting units instead of time gives a file the same result on every machine. */
const MAX_UNITS = {
  file: 16_000_000,
  /** An entry is expanded without yielding to the event loop. */
  entry: 300_000,
};
const COST = { setup: 150, wholeYear: 10_000, occurrence: 3, year: 50, exhaustedSearch: 5000, entry: 200 };

/** Limits the CPU time that parsing one file can take, whatever its rules are. */
export class ExpansionBudget {
  #spent = 0;
  #spentBeforeEntry = 0;

  beginEntry(): void {
    this.#spentBeforeEntry = this.#spent;
  }

  #spend(units: number): void {
    this.#spent += units;
    if (this.#spent > MAX_UNITS.file) throw new BudgetExceededError('file');
    if (this.#spent - this.#spentBeforeEntry > MAX_UNITS.entry) throw new BudgetExceededError('entry');
  }

  chargeEntries(count: number): void {
    this.#spend(count * COST.entry);
  }

  /** Charges the search for the next occurrence of `recurrence`, which begins at its start if it has a COUNT. */
  chargeRecurrence(recurrence: Recurrence): void {
    const anchoredRule = { rule: parseStoredRule(recurrence), startMs: toFloatingMs(recurrence.start) };
    this.#spend(anchoredRule.rule.count ?? 0);
    this.iterateTimes(anchoredRule, anchoredRule.startMs).next();
  }

  /** Yields the floating times of a rule, from `fromMs` inclusive. */
  *iterateTimes({ rule, startMs }: AnchoredRule, fromMs: number): Generator<number, undefined> {
    const expandsWholeYear =
      rule.byWeekNo || rule.byYearDay || (rule.freq === 'YEARLY' && (rule.bySetPos || !rule.byMonth) && rule.byDay);
    this.#spend(
      (expandsWholeYear ? COST.wholeYear : COST.setup) + listRuleTimes(rule, startMs).length * COST.occurrence,
    );
    const untilMs = rule.until ? toFloatingMs(rule.until) : Number.POSITIVE_INFINITY;
    let lastMs = Math.max(startMs, fromMs);
    if (lastMs > untilMs) return;
    // UNTIL is applied in this loop, so that the search beyond it is charged too.
    const unboundedRule = serializeRule({ ...rule, until: undefined });
    for (const ms of expandRecurrence(
      { start: fromFloatingMs(startMs), zone: 'UTC', rule: unboundedRule },
      lastMs - 1,
    )) {
      this.#spend(COST.occurrence + ((ms - lastMs) / YEAR_MS) * COST.year);
      if (ms > untilMs) return;
      lastMs = ms;
      yield ms;
    }
    this.#spend(COST.exhaustedSearch);
  }

  /** Yields the floating times of a rule, from `fromMs` inclusive to `toMs` exclusive. */
  *iterateTimesBetween(anchoredRule: AnchoredRule, fromMs: number, toMs: number): Generator<number, undefined> {
    for (const ms of this.iterateTimes(anchoredRule, fromMs)) {
      if (ms >= toMs) return;
      yield ms;
    }
  }
}
