import { createHash } from 'node:crypto';
import { sql } from 'kysely';
import { type AnyDb, isDatabaseIntact, listTableNames } from './dialect.ts';
import { applyMigrations } from './migrate.ts';
import { countRows } from './rows.ts';

type AnyRow = Record<string, unknown>;

/** Keeps a statement within PostgreSQL's limit of 65,535 parameters. */
const BATCH_ROWS = 1000;
/** The history of an unfinished turn can hold entire attachments. */
const BATCH_CHARACTERS = 4_000_000;

export interface CopyProgress {
  step: 'copying' | 'verifying';
  table: string;
  done: number;
  total: number;
}

/** An order-independent checksum of every value of every row. */
function createTableChecksum() {
  const digest = { rowCount: 0, checksum: 0n };
  return {
    digest,
    /** Returns the size of `row` in characters. */
    addRow(row: AnyRow): number {
      const text = JSON.stringify(row, Object.keys(row).sort());
      digest.checksum += BigInt(`0x${createHash('sha256').update(text).digest('hex')}`);
      digest.rowCount++;
      return text.length;
    },
  };
}

/** The lock is held until `source` is closed. It cannot be acquired while another process has the file open. */
async function lockFile(source: AnyDb): Promise<void> {
  await sql`pragma busy_timeout = 0`.execute(source);
  await sql`pragma locking_mode = exclusive`.execute(source);
  await sql`begin exclusive`.execute(source).catch((error) => {
    throw error.code === 'SQLITE_BUSY'
      ? new Error('another process has the file open. Stop Nudge first, or both copies would send each reminder')
      : error;
  });
}

async function prepareTarget(tx: AnyDb, tables: string[]): Promise<void> {
  // Reading a large file can exceed the default idle timeout of a transaction.
  await sql`set local idle_in_transaction_session_timeout = '10min'`.execute(tx);
  await applyMigrations(tx).catch((error: Error) => {
    throw new Error(`the target cannot be used: ${error.message}`);
  });
  await sql`lock table ${sql.join(tables.map((table) => sql.table(table)))} in exclusive mode`.execute(tx);
  // Any start of Nudge writes this table, even if it stores nothing else.
  await tx.deleteFrom('zone_data').execute();
  for (const table of tables) {
    if (await tx.selectFrom(table).selectAll().limit(1).executeTakeFirst())
      throw new Error(`the target is not empty: its table ${table} has rows. Name a new database`);
  }
}

async function copyTable(source: AnyDb, tx: AnyDb, table: string, onRowCount: (rowCount: number) => void) {
  const { digest, addRow } = createTableChecksum();
  let batch: AnyRow[] = [];
  let characterCount = 0;
  async function flushBatch() {
    if (batch.length > 0) await tx.insertInto(table).values(batch).execute();
    [batch, characterCount] = [[], 0];
    onRowCount(digest.rowCount);
  }
  for await (const row of source.selectFrom(table).selectAll().stream()) {
    characterCount += addRow(row);
    if (batch.push(row) === BATCH_ROWS || characterCount > BATCH_CHARACTERS) await flushBatch();
  }
  await flushBatch();
  return digest;
}

async function readTargetChecksum(tx: AnyDb, table: string, onRowCount: (rowCount: number) => void) {
  const { digest, addRow } = createTableChecksum();
  await sql`declare copied no scroll cursor for select * from ${sql.table(table)}`.execute(tx);
  for (let fetchedCount = BATCH_ROWS; fetchedCount === BATCH_ROWS; onRowCount(digest.rowCount)) {
    const { rows } = await sql<AnyRow>`fetch ${sql.lit(BATCH_ROWS)} from copied`.execute(tx);
    for (const row of rows) addRow(row);
    fetchedCount = rows.length;
  }
  await sql`close copied`.execute(tx);
  return digest;
}

/**
 * Continues from the last allocated id, not the highest remaining one, so that an old button never matches a new row.
 */
async function copyIdSequences(source: AnyDb, tx: AnyDb): Promise<void> {
  const { rows } = await sql<{ name: string; seq: number }>`select * from sqlite_sequence where seq > 0`.execute(
    source,
  );
  for (const { name, seq } of rows) await sql`select setval(pg_get_serial_sequence(${name}, 'id'), ${seq})`.execute(tx);
}

/**
 * Copies a SQLite database into an empty PostgreSQL database, in one transaction that commits only if every table's
 * checksum matches. `source` stays locked until it is closed. Returns the row count of each table.
 */
export async function copyDatabase(source: AnyDb, target: AnyDb, onProgress: (progress: CopyProgress) => void) {
  await lockFile(source);
  if (!(await isDatabaseIntact(source))) throw new Error('the file is damaged. Restore a backup, and copy that');
  const tables = (await listTableNames(source)).filter((table) => table !== 'format');
  // Not `runTransaction`: a conflict means that the target is in use, so a retry would not help.
  return target.transaction().execute(async (tx) => {
    await prepareTarget(tx, tables);
    const rowCounts = new Map<string, number>();
    for (const table of tables) {
      const total = await countRows(source.selectFrom(table));
      const expected = await copyTable(source, tx, table, (rowCount) =>
        onProgress({ step: 'copying', table, done: rowCount, total }),
      );
      const actual = await readTargetChecksum(tx, table, (rowCount) =>
        onProgress({ step: 'verifying', table, done: rowCount, total }),
      );
      if (actual.rowCount !== total || actual.checksum !== expected.checksum) {
        throw new Error(
          `verification failed for table ${table}: expected ${total} rows with checksum ${expected.checksum.toString(16)}, ` +
            `got ${actual.rowCount} with ${actual.checksum.toString(16)}`,
        );
      }
      rowCounts.set(table, total);
    }
    await copyIdSequences(source, tx);
    // Without statistics, PostgreSQL plans queries as if the tables were nearly empty.
    for (const table of tables) await sql`analyze ${sql.table(table)}`.execute(tx);
    return rowCounts;
  });
}
