import {
  chmodSync,
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  realpathSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { type DatabaseConnection, type Dialect, SqliteDialect } from 'kysely';
import { LRUCache } from 'lru-cache';
import { SqliteCompiler } from '../dialect.ts';

const BUSY_TIMEOUT_MS = 5000;
const BUSY_POLL_INTERVAL_MS = 2;

/** SQLite's own busy timeout is synchronous, so it would block the event loop: sockets, health probes and signals. */
async function retryWhileBusy(connection: DatabaseConnection): Promise<void> {
  const execute = connection.executeQuery.bind(connection);
  connection.executeQuery = async (query) => {
    for (const deadline = performance.now() + BUSY_TIMEOUT_MS; ; await sleep(BUSY_POLL_INTERVAL_MS)) {
      try {
        return await execute(query);
      } catch (error) {
        const isBusy = error instanceof Database.SqliteError && error.code.startsWith('SQLITE_BUSY');
        if (!isBusy || performance.now() > deadline) throw error;
      }
    }
  };
}

/** SQLite would create the file world-readable. Its -wal and -shm files inherit this mode. */
export function createPrivateFile(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  // Closing any descriptor of a file releases this process's POSIX locks on it, so an existing file is not opened.
  if (!existsSync(path)) closeSync(openSync(path, 'a', 0o600));
}

/** Creates the file if it is missing. */
export function createSqliteDialect(path: string, purpose: 'use' | 'inspect'): Dialect {
  createPrivateFile(path);
  // On close, a read-write connection would checkpoint the WAL of a killed process, which modifies the file.
  const database = new Database(path, { timeout: 0, readonly: purpose === 'inspect' && existsSync(`${path}-wal`) });
  const statements = new LRUCache<string, Database.Statement>({
    max: 300,
    // A deferred transaction fails at its first write, without waiting, if another process has written since it began.
    memoMethod: (sql) => database.prepare(sql === 'begin' ? 'begin immediate' : sql),
  });
  const dialect = new SqliteDialect({
    database: {
      prepare: (sql) => statements.memo(sql),
      close: () => database.close(),
      // SQLite rolls back automatically on a full disk. This stops Kysely from masking that error with a second
      // ROLLBACK.
      get inTransaction() {
        return database.inTransaction;
      },
    },
    onCreateConnection: retryWhileBusy,
  });
  return Object.assign(dialect, { createQueryCompiler: () => new SqliteCompiler() });
}

export function restrictFilePermissions(path: string): void {
  for (const filePath of [path, `${path}-wal`, `${path}-shm`].filter(existsSync)) chmodSync(filePath, 0o600);
}

export const PRAGMAS = [
  'journal_mode = wal',
  'synchronous = full',
  'foreign_keys = on',
  'secure_delete = on',
  // A statement that writes many rows would otherwise copy the pages that it changes to a temporary file.
  'temp_store = memory',
];

// A SQLite file that has been copied to PostgreSQL still holds every reminder, and would send each a second time. The
// marker is a separate file, so that deleting it reverts the move.

export const getMovedMarkerPath = (path: string) => `${realpathSync(path)}.moved`;

/** `targetUrl` is displayed in an error message, so it must be redacted. */
export function writeMovedMarker(path: string, targetUrl: string): void {
  writeFileSync(getMovedMarkerPath(path), `${targetUrl}\n`, { mode: 0o600 });
}

export function assertNotMoved(path: string): void {
  const markerPath = getMovedMarkerPath(path);
  if (!existsSync(markerPath)) return;
  const targetUrl = readFileSync(markerPath, 'utf8').trim() || 'PostgreSQL';
  throw new Error(
    `it has moved to ${targetUrl}, and both would send each reminder. To give that copy up, delete ${markerPath}`,
  );
}
