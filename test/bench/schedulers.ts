import { execFile, execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { type Bench, type Figure, roundFigure, runInterleaved } from './measure.ts';
import { startPostgres, startRedis } from './servers.ts';

const resolvePath = (path: string) => fileURLToPath(new URL(path, import.meta.url));
/** Bundled like the command, in a directory from which the packages resolve. */
const NUDGE_BUNDLE = resolvePath('../../node_modules/.cache/bench/nudge-scheduler.mjs');
const PEERS = ['bullmq', 'pg-boss', 'graphile-worker'];

interface Workload {
  what: string;
  count: number;
  /** The number of whole seconds over which the due times are spread. */
  seconds: number;
  score(lateMs: number[]): number;
}

/** Gives every scheduler the same jobs, and scores how late they ran. */
export async function compareSchedulers(bench: Bench, { what, score, ...load }: Workload): Promise<Figure[]> {
  execFileSync('npm', ['ci', '--ignore-scripts', '--silent'], { cwd: resolvePath('peers') });
  const entryPoints = [resolvePath('nudge-scheduler.ts')];
  await build({
    entryPoints,
    outfile: NUDGE_BUNDLE,
    bundle: true,
    packages: 'external',
    format: 'esm',
    platform: 'node',
  });
  const [redis, postgres] = [await startRedis(bench), await startPostgres()];

  const createContender = (module: string, services: () => Promise<object>) => async () => {
    const args = [resolvePath('run-scheduler.js'), JSON.stringify({ module, services: await services(), ...load })];
    const { stdout } = await promisify(execFile)(process.execPath, args, { env: {}, timeout: 120_000 });
    const lateMs: number[] = JSON.parse(stdout);
    if (module === NUDGE_BUNDLE && Math.min(...lateMs) < 0) throw new Error(`Early by ${-Math.min(...lateMs)} ms`);
    return score(lateMs);
  };
  const createPeerServices = async () => ({ redisPort: redis.port, postgresUrl: await postgres.createDatabase() });
  const results = await runInterleaved(bench.rounds, {
    sqlite: createContender(NUDGE_BUNDLE, async () => ({ database: join(bench.createDirectory(), 'nudge.db') })),
    postgres: createContender(NUDGE_BUNDLE, async () => ({ database: await postgres.createDatabase() })),
    ...Object.fromEntries(PEERS.map((peer) => [peer, createContender(`./peers/${peer}.js`, createPeerServices)])),
  });
  await Promise.all([redis.stop(), postgres.stop()]);

  bench.note(PEERS.map((peer) => `${peer} ${roundFigure(results[peer])} ms`).join(', '));
  const [against] = PEERS.toSorted((a, b) => results[a] - results[b]);
  const best = { unit: 'ms', against, baseline: results[against] };
  return [
    { what: `${what}, SQLite`, ...best, nudge: results.sqlite, target: best.baseline / 2 },
    { what: `${what}, PostgreSQL`, ...best, nudge: results.postgres },
  ];
}
