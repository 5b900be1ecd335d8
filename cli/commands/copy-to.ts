import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { connectPostgres, openDatabase } from '../../db/connection/open.ts';
import { isPostgresUrl, redactDatabasePathOrUrl, validateDatabasePathOrUrl } from '../../db/connection/path-or-url.ts';
import { getMovedMarkerPath, writeMovedMarker } from '../../db/connection/sqlite.ts';
import { type CopyProgress, copyDatabase } from '../../db/copy.ts';
import { SetupError } from '../../src/lib/errors.ts';
import { formatCount } from '../../src/lib/format-count.ts';
import type { Config } from '../config/config.ts';
import { createProgressPrinter, formatPercent } from '../console/output.ts';

const formatProgress = ({ step, table, done, total }: CopyProgress) =>
  `${table}: ${step}, ${formatPercent(done, total)} of ${formatCount(total, 'row')}`;

function markAsMoved(file: string, redactedUrl: string): void {
  try {
    writeMovedMarker(file, redactedUrl);
  } catch (error) {
    throw new SetupError(
      `${file} was copied to ${redactedUrl}, but could not be marked as moved: ${(error as Error).message}. Set NUDGE_DATABASE to that URL, and never start Nudge on the file again.`,
    );
  }
}

async function copyAndMarkAsMoved(file: string, url: string) {
  await using target = await connectPostgres(url);
  await using source = await openDatabase(file);
  const rowCounts = await copyDatabase(source, target, createProgressPrinter(formatProgress));
  // Written while the file is still locked, so that no server can start on it in between.
  markAsMoved(file, redactDatabasePathOrUrl(url));
  return rowCounts;
}

export async function runCopyToCommand({ database }: Config, url: string): Promise<void> {
  if (isPostgresUrl(database))
    throw new SetupError('NUDGE_DATABASE must still name the SQLite file to copy. Change it after the copy.');
  const urlError = isPostgresUrl(url) ? validateDatabasePathOrUrl(url) : 'must be a URL that starts with postgres://.';
  if (urlError) throw new SetupError(`The target ${urlError}`);
  const [file, redactedUrl] = [resolve(database), redactDatabasePathOrUrl(url)];
  if (!existsSync(file))
    throw new SetupError(`There is no database at ${file}. Set NUDGE_DATABASE to the file to copy.`);

  const rowCounts = await copyAndMarkAsMoved(file, url).catch((error: Error) => {
    if (error instanceof SetupError) throw error;
    throw new SetupError(`${file} was not copied to ${redactedUrl}: ${error.message}.`);
  });
  for (const [table, rowCount] of rowCounts) console.log(`${table}: ${formatCount(rowCount, 'row')}`);
  console.log(`Copied ${file} to ${redactedUrl}, and verified every row.`);
  console.log(
    `Set NUDGE_DATABASE to that URL. Nudge will not use the file again unless you delete ${getMovedMarkerPath(file)}.`,
  );
}
