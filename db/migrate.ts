import { type AnyDb, listTableNames, lockSchema } from './dialect.ts';
import { migrateToFormat2 } from './migrations/format-2.ts';
import { initial } from './migrations/initial.ts';
import { runTransaction } from './transaction.ts';

type Migration = (tx: AnyDb) => Promise<void>;

/** The format version of a database is the number of these migrations that have been applied to it. */
export const MIGRATIONS: Migration[] = [initial, migrateToFormat2];

/** This version of Nudge must not write to the database. */
class IncompatibleDatabaseError extends Error {}

/** Returns the format version without writing. Throws if the database is another program's, or is too new. */
export async function getSchemaVersion(db: AnyDb, latestVersion = MIGRATIONS.length): Promise<number> {
  const tables = await listTableNames(db);
  if (tables.length === 0) return 0;
  if (!tables.includes('format')) throw new IncompatibleDatabaseError("it holds another program's tables");
  const { version } = await db.selectFrom('format').select('version').executeTakeFirstOrThrow();
  if (version > latestVersion) {
    throw new IncompatibleDatabaseError(
      `a newer Nudge wrote it (format ${version}; this one reads up to ${latestVersion}). Upgrade Nudge`,
    );
  }
  return version;
}

/** Since PostgreSQL 15, only the owner of a database can create tables in it, unless CREATE is granted. */
function throwWithPrivilegeHint(error: Error & { code?: string }): never {
  if (error.code !== '42501' && error.code !== '3F000') throw error;
  throw new IncompatibleDatabaseError(
    `${error.message}. Make Nudge's user the owner of the database, or grant it CREATE on a schema`,
  );
}

export async function applyMigrations(tx: AnyDb, migrations = MIGRATIONS): Promise<void> {
  await lockSchema(tx);
  const version = await getSchemaVersion(tx, migrations.length);
  if (version === migrations.length) return;
  await tx.schema
    .createTable('format')
    .ifNotExists()
    .addColumn('version', 'integer')
    .execute()
    .catch(throwWithPrivilegeHint);
  for (const migration of migrations.slice(version)) await migration(tx);
  await tx.deleteFrom('format').execute();
  await tx.insertInto('format').values({ version: migrations.length }).execute();
}

/** All migrations and the new version commit in one transaction, so an interrupted upgrade changes nothing. */
export const migrateDatabase = (db: AnyDb, migrations = MIGRATIONS) =>
  runTransaction(db, (tx) => applyMigrations(tx, migrations));
