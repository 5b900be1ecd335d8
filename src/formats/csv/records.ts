import { finished } from 'node:stream/promises';
import { promisify } from 'node:util';
import { CsvError, type Options, parse } from 'csv-parse';
import { createDomainError } from '../../lib/errors.ts';
import type { CsvFileError, CsvRowError } from '../diagnostics.ts';
import type { ProgressCallback } from '../progress.ts';

const CHUNK_BYTES = 2000;
/** Larger than three spreadsheet cells of the maximum size. */
const MAX_ROW_BYTES = 100_000;

export const createRowError = (row: number, cause: CsvRowError): CsvFileError =>
  createDomainError('csv_row', { row, cause });

/** Parses records up to the first error, in chunks so that `progress` can yield to the event loop. */
async function parseUntilError(
  bytes: Buffer,
  options: Options & { to: number },
  progress: ProgressCallback,
): Promise<{ records: string[][]; error?: CsvFileError }> {
  const records: string[][] = [];
  let offset = 0;
  let lastRecordOffset = 0;
  const parser = parse({ ...options, record_delimiter: ['\r\n', '\n', '\r'], relax_column_count: true });
  parser.on('data', (cells: string[]) => {
    records.push(cells.map((cell) => cell.trim()));
    lastRecordOffset = offset;
  });
  const completion = finished(parser, { writable: false }).then(
    () => null,
    (error) => error,
  );
  const writeChunk = promisify((chunk: Buffer, callback: () => void) => void parser.write(chunk, () => callback()));
  for (; offset < bytes.length && parser.writable; offset += CHUNK_BYTES) {
    if (offset - lastRecordOffset > MAX_ROW_BYTES) {
      const cause = createDomainError('csv_row_too_long', { maxKilobytes: MAX_ROW_BYTES / 1000 });
      return { records, error: createRowError(records.length + 1, cause) };
    }
    await writeChunk(bytes.subarray(offset, offset + CHUNK_BYTES));
    await progress(offset, bytes.length);
  }
  if (parser.writable) parser.end();
  const parserError = await completion;
  if (!parserError) return { records };
  if (!(parserError instanceof CsvError)) throw parserError;
  return { records, error: createUnclosedQuoteError(Number(parserError.records)) };
}

const createUnclosedQuoteError = (recordIndex: number) =>
  createRowError(recordIndex + 1, createDomainError('csv_unclosed_quote'));

/** Returns the first `maxRecords` records, with their cells trimmed. */
export async function parseCsvRecords(
  text: string,
  delimiter: string,
  maxRecords: number,
  progress: ProgressCallback,
): Promise<string[][] | CsvFileError> {
  const bytes = Buffer.from(text);
  const options = { delimiter, to: maxRecords, ltrim: true };
  const strict = await parseUntilError(bytes, { ...options, rtrim: true }, progress);
  if (!strict.error) return strict.records;
  // In a hand-typed file, a quotation mark within a cell is literal text.
  const relaxed = await parseUntilError(bytes, { ...options, relax_quotes: true }, progress);
  if (relaxed.error) return relaxed.error;
  // With `relax_quotes`, an unclosed quote ends at a quotation mark in a later row, and merges the rows between.
  const mergedIndex = relaxed.records.findIndex((cells) => cells.some((cell) => /^".*[\r\n]/.test(cell)));
  return mergedIndex < 0 ? relaxed.records : createUnclosedQuoteError(mergedIndex);
}

// A spreadsheet evaluates a cell that starts with one of these signs, unless an apostrophe comes first. Text that
// already looks escaped is escaped again, so that removing one apostrophe always restores it.
const FORMULA_PREFIX = /^'*\s*[=+\-@＝＋－＠]/;

export const escapeFormula = (text: string) => (FORMULA_PREFIX.test(text) ? `'${text}` : text);

export const unescapeFormula = (cell: string) =>
  cell.startsWith("'") && FORMULA_PREFIX.test(cell) ? cell.slice(1) : cell;
