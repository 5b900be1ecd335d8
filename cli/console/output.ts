import { fstatSync, writeFileSync } from 'node:fs';
import { stripControlCharacters } from '../../adapters/terminal/style.ts';
import { createYieldingProgress, type ProgressCallback } from '../../src/formats/progress.ts';
/** The result of one check. A failure's message names the fix. */
export interface CheckResult {
  ok: boolean;
  message: string;
  /** Not a failure, but the check was inconclusive or found something that will need attention. */
  isWarning?: boolean;
}

export const createSuccess = (message: string): CheckResult => ({ ok: true, message });
export const createFailure = (message: string): CheckResult => ({ ok: false, message });
export const createWarning = (message: string): CheckResult => ({ ok: true, isWarning: true, message });

export function printCheckResult({ ok, isWarning, message }: CheckResult, subject = ''): void {
  const mark = isWarning ? '!' : ok ? '✓' : '✗';
  console.log(`${mark} ${subject && `${subject}: `}${stripControlCharacters(message).replaceAll('\n', '\n  ')}`);
}

export const formatDollars = (nanoUsd: number) => `$${(nanoUsd / 1e9).toFixed(4)}`;

export function formatTable(rows: string[][]): string {
  const widths = rows[0]?.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0))) ?? [];
  const padCell = (cell: string, column: number) =>
    column === 0 ? cell.padEnd(widths[0] ?? 0) : cell.padStart(widths[column] ?? 0);
  return rows.map((row) => row.map(padCell).join('  ')).join('\n');
}

const PROGRESS_INTERVAL_MS = 1000;

export const formatPercent = (done: number, total: number) => `${Math.floor((100 * done) / (total || 1))}%`;

/** The returned function prints at most one line per second on standard error. */
export function createProgressPrinter<Details extends unknown[]>(formatLine: (...details: Details) => string) {
  let printedAt = performance.now();
  return (...details: Details) => {
    if (performance.now() - printedAt < PROGRESS_INTERVAL_MS) return;
    printedAt = performance.now();
    console.error(formatLine(...details));
  };
}

export const createStageProgress = (stage: string): ProgressCallback =>
  createYieldingProgress(
    createProgressPrinter((done: number, total: number) => `${stage}: ${formatPercent(done, total)}`),
  );

// On a nearly full disk, a write is partial and reports no error. write-file-atomic and `process.stdout` do not retry
// the remainder. `writeFileSync` does, and so raises the error.

/** Writes with mode 600, and renames to `file` only after the contents are complete and synced. */
export async function writeFileAtomically(file: string, contents: string | Uint8Array): Promise<void> {
  const { default: writeAtomically } = await import('write-file-atomic');
  await writeAtomically(file, '', { mode: 0o600, tmpfileCreated: (tempPath) => writeFileSync(tempPath, contents) });
}

export async function writeStandardOutput(text: string): Promise<void> {
  const { fd } = process.stdout;
  if (fstatSync(fd).isFile()) writeFileSync(fd, text);
  else process.stdout.write(text);
}
