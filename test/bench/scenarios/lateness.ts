import { calculatePercentile, type Scenario } from '../measure.ts';
import { compareSchedulers } from '../schedulers.ts';

export const measure: Scenario = (bench) =>
  compareSchedulers(bench, {
    what: 'Lateness p99',
    count: 500,
    seconds: 10,
    score: (lateMs) => calculatePercentile(lateMs, 0.99),
  });
