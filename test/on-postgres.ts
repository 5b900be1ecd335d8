// Runs the suites that use a database, or the paths given as arguments, on a temporary PostgreSQL server.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { startPostgresCluster } from './harness/postgres-cluster.ts';

/** The other CLI tests use no database, or name a SQLite file themselves. */
const CLI_SUITES = ['cli/health', 'cli/metrics', 'cli/import-export'];

/** Includes every entry of `test/integration` by default, so that a new suite needs no change here. */
function listDatabaseSuites(): string[] {
  const names = readdirSync('test/integration').filter((name) => name !== 'adapters' && name !== 'cli');
  return ['test/e2e', ...[...names, ...CLI_SUITES].map((name) => `test/integration/${name}`)];
}

const args = process.argv.slice(2);

// Vitest also receives SIGINT. This process ignores it in order to remove the server afterwards.
process.on('SIGINT', () => {});
const cluster = await startPostgresCluster({ fsync: 'off', max_connections: '500' });
const { status } = spawnSync('vitest', ['run', ...(args.length > 0 ? args : listDatabaseSuites())], {
  env: { ...process.env, TEST_POSTGRES_URL: cluster.url },
  stdio: 'inherit',
});
await cluster.remove();
process.exit(status ?? 1);
