import { readFileSync, statSync } from 'node:fs';
import Database from 'better-sqlite3';
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { openDatabase } from '../../../db/connection/open.ts';
import { getSchemaVersion, MIGRATIONS, migrateDatabase } from '../../../db/migrate.ts';
import { createTempSqlitePath } from '../../harness/temp-storage.ts';
import { copyAsIfKilled, openTestDatabase } from './setup.ts';

const readBytes = (path: string) => readFileSync(path).toString('base64');

test('a database of a newer format is rejected and not modified, whether it was closed or killed', async () => {
  const { db, pathOrUrl: path } = await openTestDatabase(createTempSqlitePath());
  await sql`update format set version = 99`.execute(db);
  const killedPath = copyAsIfKilled(path);
  await db.destroy();

  const filePaths = [path, killedPath, `${killedPath}-wal`];
  const expectedBytes = filePaths.map(readBytes);
  for (const newerPath of [path, killedPath])
    await expect(openDatabase(newerPath)).rejects.toThrow(/newer Nudge.*format 99/);
  expect(filePaths.map(readBytes)).toEqual(expectedBytes);
});

test("another program's database is rejected and not modified", async () => {
  const path = createTempSqlitePath();
  new Database(path).exec('create table recipes (name)').close();
  const expectedBytes = readBytes(path);
  await expect(openDatabase(path)).rejects.toThrow(/another program/);
  expect(readBytes(path)).toBe(expectedBytes);
});

test('a migration that fails or is killed loses no row, and can be run again', async () => {
  const { db, pathOrUrl: path } = await openTestDatabase(createTempSqlitePath());
  await db.insertInto('users').values({ key: 'slack:U1', name: 'alice', seenAt: 1 }).execute();
  let killedPath = '';
  async function interruptMigration(tx) {
    await tx.schema.dropTable('users').execute();
    // Larger than the page cache, so that uncommitted pages are written to the WAL.
    await sql`create table bulk as select zeroblob(20000000) as bytes`.execute(tx);
    killedPath = copyAsIfKilled(path);
    throw new Error('interrupted');
  }
  await expect(migrateDatabase(db, [...MIGRATIONS, interruptMigration])).rejects.toThrow('interrupted');
  expect(statSync(`${killedPath}-wal`).size).toBeGreaterThan(1e6);

  const addColumn = ({ schema }) => schema.alterTable('users').addColumn('email', 'text').execute();
  for (const recoveredDb of [db, (await openTestDatabase(killedPath)).db]) {
    expect(await getSchemaVersion(recoveredDb)).toBe(MIGRATIONS.length);
    await migrateDatabase(recoveredDb, [...MIGRATIONS, addColumn]);
    expect(await recoveredDb.selectFrom('users').selectAll().execute()).toMatchObject([{ name: 'alice', email: null }]);
  }
});

test('the database file and its -wal and -shm files have mode 0600', async () => {
  const { pathOrUrl: path } = await openTestDatabase(createTempSqlitePath());
  for (const suffix of ['', '-wal', '-shm']) expect(statSync(path + suffix).mode & 0o777).toBe(0o600);
});
