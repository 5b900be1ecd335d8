import { stripControlCharacters } from '../../adapters/terminal/style.ts';
import { formatDollars, formatTable } from '../console/output.ts';
import type { EvalResult } from './run.ts';

const hasPassed = ({ failures }: EvalResult) => failures.length === 0;
const getTopic = ({ id }: EvalResult) => id.slice(0, id.indexOf('/'));

export function sumResults(results: EvalResult[]) {
  return {
    cases: results.length,
    passed: results.filter(hasPassed).length,
    calls: results.reduce((sum, { calls }) => sum + calls, 0),
    costNanoUsd: results.reduce((sum, { costNanoUsd }) => sum + costNanoUsd, 0),
  };
}

export function formatJsonReport(model: string, results: EvalResult[]): string {
  const { costNanoUsd, ...totals } = sumResults(results);
  const caseResults = results.map((result) => {
    const { id, calls, failures } = result;
    return { id, passed: hasPassed(result), calls, costUsd: result.costNanoUsd / 1e9, failures };
  });
  const passRate = totals.passed / totals.cases;
  return JSON.stringify({ model, ...totals, passRate, costUsd: costNanoUsd / 1e9, results: caseResults });
}

function buildSummaryRow(label: string, results: EvalResult[]): string[] {
  const { cases, passed, calls, costNanoUsd } = sumResults(results);
  const rate = `${Math.floor((100 * passed) / cases)}%`;
  return [label, `${passed}/${cases}`, rate, (calls / cases).toFixed(1), formatDollars(costNanoUsd / cases)];
}

export function formatTextReport(model: string, results: EvalResult[]): string {
  const rows = results.map((result) => {
    const { id, calls, costNanoUsd } = result;
    return [id, hasPassed(result) ? 'pass' : 'FAIL', String(calls), formatDollars(costNanoUsd)];
  });
  const reasons = results.flatMap(({ id, failures }) =>
    failures.map(
      ({ message, check, reason }) => `✗ ${id}, message ${message}, ${check}: ${stripControlCharacters(reason)}`,
    ),
  );
  const topics = [...new Set(results.map(getTopic))].map((topic) =>
    buildSummaryRow(
      topic,
      results.filter((result) => getTopic(result) === topic),
    ),
  );
  const idsWithoutCalls = results.filter(({ calls }) => calls === 0).map(({ id }) => id);
  const { cases, passed, calls, costNanoUsd } = sumResults(results);
  return [
    formatTable([['Case', 'Result', 'Calls', 'Cost'], ...rows]),
    reasons.join('\n'),
    formatTable([
      ['Topic', 'Passed', 'Rate', 'Calls a case', 'Cost a case'],
      ...topics,
      buildSummaryRow('all', results),
    ]),
    idsWithoutCalls.length > 0 && `Handled without a call, so no test of the model: ${idsWithoutCalls.join(', ')}`,
    `${model} passed ${passed} of ${cases}, in ${calls} calls that cost ${formatDollars(costNanoUsd)}.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
