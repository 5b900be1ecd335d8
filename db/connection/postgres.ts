import { type Dialect, PostgresDialect, type PostgresPoolClient } from 'kysely';
import pg from 'pg';
import { PostgresCompiler } from '../dialect.ts';
import { toDriverUrl } from './path-or-url.ts';

const POOL_SIZE = 10;
/** Also limits the wait for a free connection in the pool. */
const CONNECT_TIMEOUT_MS = 5000;
/** Detects a server that has become unreachable without closing the connection. */
const QUERY_TIMEOUT_MS = 30_000;

/**
 * The idle timeout ends the transactions of a frozen or disconnected replica, which releases their locks. Without
 * `lock_timeout`, that replica's next transaction could acquire the lock and hold it for another idle timeout. The
 * settings are local to the transaction, so that they work through a connection pooler.
 */
const BEGIN = `begin isolation level read committed, read write;
  set local idle_in_transaction_session_timeout = '10s'; set local lock_timeout = '4s'; set local jit = off`;

/** A lost connection, a shutdown, an idle transaction that was ended, or a primary that has become a standby. */
const CONNECTION_LOST_CODES = /^(08|57P|25P03|25006)/;

/** Hints for mistakes in the URL that the driver's message does not explain. */
const CONNECTION_ERROR_HINTS: [RegExp, string][] = [
  [/password must be a/, 'The server wants a password: put it in the URL, or in PGPASSWORD in the environment'],
  [/^URI malformed/, 'In a password, write % as %25'],
  [/no PostgreSQL user name/, 'Name the user in the URL, as in postgres://user@host/database'],
  [
    /self.signed cert|unable to (verify|get).* cert/,
    "Add sslrootcert=FILE to the URL, with its authority's certificate",
  ],
  [/no pg_hba.conf entry.*no encryption/, 'If the server wants TLS, add sslmode=verify-full to the URL'],
];

/** Connecting failed, or a connection broke. The message comes from the network or the server, and has no row data. */
class PostgresUnavailableError extends Error {
  readonly code = 'POSTGRES_DOWN';
  constructor(cause: unknown) {
    // A host with several addresses fails with one error for each.
    const firstError = cause instanceof AggregateError ? cause.errors[0] : cause;
    const message = firstError instanceof Error ? firstError.message : String(firstError);
    const hint = CONNECTION_ERROR_HINTS.find(([pattern]) => pattern.test(message));
    super(hint ? `${message}. ${hint[1]}` : message);
  }
}

async function acquireClient(pool: pg.Pool): Promise<PostgresPoolClient> {
  // For a malformed URL, `connect` throws synchronously.
  const client = await Promise.try(() => pool.connect()).catch((error) =>
    Promise.reject(new PostgresUnavailableError(error)),
  );
  let connectionError: PostgresUnavailableError | undefined;
  async function query(sql: string, parameters: unknown[]) {
    // The rollback after a connection error must neither mask that error nor queue behind a pending query.
    if (connectionError) throw connectionError;
    try {
      return await client.query(sql === 'begin' ? BEGIN : sql, parameters);
    } catch (error) {
      if (error instanceof pg.DatabaseError && !CONNECTION_LOST_CODES.test(error.code ?? '')) throw error;
      connectionError = new PostgresUnavailableError(error);
      throw connectionError;
    }
  }
  return { query, release: () => client.release(connectionError) } as unknown as PostgresPoolClient;
}

export function createPostgresDialect(url: string): Dialect {
  const types = new pg.TypeOverrides();
  // By default counts, sums, ids and timestamps are returned as strings. None approaches 2^53.
  for (const type of [pg.types.builtins.INT8, pg.types.builtins.NUMERIC]) types.setTypeParser(type, Number);
  const pool = new pg.Pool({
    connectionString: toDriverUrl(url),
    fallback_application_name: 'nudge',
    max: POOL_SIZE,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: QUERY_TIMEOUT_MS,
    types,
  });
  // Without a listener, an error on an idle connection would crash the process. The pool discards that connection.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const dialect = new PostgresDialect({
    pool: { connect: () => acquireClient(pool), end: () => pool.end(), options: pool.options },
  });
  return Object.assign(dialect, { createQueryCompiler: () => new PostgresCompiler() });
}
