import { CamelCasePlugin, Kysely, sql } from 'kysely';
import { createPrivateFile, createSqliteDialect } from './connection/sqlite.ts';
import { isDatabaseIntact } from './dialect.ts';
import { getSchemaVersion } from './migrate.ts';
import { countRows } from './rows.ts';
import type { Db } from './schema.ts';

/** The tables whose ids appear in the action ids of buttons. */
const TABLES_IN_ACTION_IDS = ['reminders', 'questions'];
const MIN_ID_GAP = 1000;

type BackupDb = Db & Parameters<typeof getSchemaVersion>[0];

/** Neither migrates the file nor changes its journal mode. */
const openWithoutMigrating = (path: string, purpose: 'use' | 'inspect') =>
  new Kysely({ dialect: createSqliteDialect(path, purpose), plugins: [new CamelCasePlugin()] }) as BackupDb;

/**
 * The source database keeps allocating ids, and their buttons stay on the platform. If a restored backup allocated the
 * same ids, Undo on the card of a lost reminder would cancel a new one.
 */
async function advanceIdSequences(copy: Db): Promise<void> {
  for (const table of TABLES_IN_ACTION_IDS) {
    await sql`insert into sqlite_sequence select ${table}, 0 where ${table} not in (select name from sqlite_sequence)`.execute(
      copy,
    );
    await sql`update sqlite_sequence set seq = 2 * seq + ${MIN_ID_GAP} where name = ${table}`.execute(copy);
  }
}

async function writeCopy(sourcePath: string, targetPath: string): Promise<void> {
  await using db = openWithoutMigrating(sourcePath, 'inspect');
  if ((await getSchemaVersion(db)) === 0) throw new Error('it is empty');
  createPrivateFile(targetPath);
  // One read transaction, which blocks no writer. SQLite's backup API would restart after each of their commits.
  await sql`vacuum into ${targetPath}`.execute(db);
}

/** Writes a consistent snapshot to a new private file and verifies it. Returns the count of scheduled reminders. */
export async function createBackup(sourcePath: string, targetPath: string): Promise<number> {
  await writeCopy(sourcePath, targetPath);
  await using copy = openWithoutMigrating(targetPath, 'use');
  await advanceIdSequences(copy);
  if (!(await isDatabaseIntact(copy))) throw new Error('the copy is damaged');
  return await countRows(copy.selectFrom('reminders').where('dueAt', 'is not', null));
}
