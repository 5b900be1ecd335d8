import type { Scenario } from '../measure.ts';
import { compareSchedulers } from '../schedulers.ts';

/** Measures from the first job to the last, so that a peer's polling interval is not counted. */
export const measure: Scenario = (bench) =>
  compareSchedulers(bench, {
    what: 'Drain 20,000 due at once',
    count: 20_000,
    seconds: 1,
    score: (lateMs) => Math.max(...lateMs) - Math.min(...lateMs),
  });
