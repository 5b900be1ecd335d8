import { spawn } from 'node:child_process';
import { once } from 'node:events';
import pg from 'pg';
import { findFreePort, startPostgresCluster } from '../harness/postgres-cluster.ts';
import type { Bench } from './measure.ts';

// Redis and PostgreSQL on loopback. Like Nudge's SQLite, each flushes every commit to disk.

export async function startRedis(bench: Bench) {
  const port = await findFreePort();
  const durabilityFlags = ['--appendonly', 'yes', '--appendfsync', 'always', '--save', ''];
  const child = spawn('redis-server', [
    '--bind',
    '127.0.0.1',
    '--port',
    `${port}`,
    '--dir',
    bench.createDirectory(),
    ...durabilityFlags,
  ]);
  process.once('exit', () => child.kill('SIGKILL'));
  await new Promise<void>((resolve, reject) => {
    child.stdout.on('data', (chunk) => /Ready to accept/.test(chunk) && resolve());
    child.on('error', reject).on('exit', () => reject(new Error('Redis did not start')));
  });
  return { port, stop: () => child.kill() && once(child, 'exit') };
}

export async function startPostgres() {
  const cluster = await startPostgresCluster();
  process.once('exit', cluster.abandon);
  let databaseCount = 0;
  async function createDatabase() {
    const name = `run${++databaseCount}`;
    const client = new pg.Client(cluster.url);
    await client.connect();
    await client.query(`create database ${name}`).finally(() => client.end());
    return new URL(name, cluster.url).href;
  }
  return { createDatabase, stop: cluster.remove };
}
