import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chunkRows } from '../../../db/rows.ts';
import { runNudge } from '../../harness/cli-process.ts';
import { buildCsv, createArray, getFutureDate, measureGrowth } from '../growth.ts';
import { startInstallation } from '../installation.ts';
import { type Bench, type Figure, measureDurationMs, type Scenario } from '../measure.ts';
import { startPostgres } from '../servers.ts';

const OWNER = ['--owner', 'terminal:local:bench'];
const USUAL_REMINDERS = 5000;
const USUAL_ROWS = 200;

/** An installation with `count` reminders, and `count` calls to Claude over the last 30 days. */
async function createSeededInstallation(bench: Bench, count: number) {
  const installation = await startInstallation(bench);
  await installation.seedPending(count);
  const tokens = {
    model: 'claude-haiku-5-5',
    inputTokens: 900,
    cachedTokens: 4000,
    outputTokens: 60,
    costNanoUsd: 5e5,
  };
  const calls = createArray(count, (index) => ({
    day: getFutureDate(-1 - (index % 30)),
    userKey: `slack:P${index % (count / 50)}`,
    ...tokens,
  }));
  await installation.withDatabase(async (db) => {
    for (const rows of chunkRows(calls)) await db.insertInto('usage').values(rows).execute();
  });
  return installation.env;
}

/** Calls `create` once per size, on first use. */
function memoizeBySize<Value>(create: (size: number) => Promise<Value>) {
  const results = new Map<number, Promise<Value>>();
  return (size: number) => results.get(size) ?? results.set(size, create(size)).get(size);
}

export const measure: Scenario = async (bench) => {
  const postgres = await startPostgres();
  const createPath = (name: string) => join(bench.createDirectory(), name);
  const createEmptyEnv = () => ({ NUDGE_DATABASE: createPath('nudge.db'), NUDGE_TIME_ZONE: 'UTC' });

  /** Measures the command from start to exit. */
  const measureCommandMs = (env: Record<string, string>, args: string[], input = '') =>
    measureDurationMs(async () => {
      const { code, stdout, stderr } = await runNudge({ directory: bench.createDirectory(), env, args, input });
      if (code !== 0) throw new Error(`nudge ${args.join(' ')} failed: ${stdout}${stderr}`);
    });

  const getInstallationEnv = memoizeBySize((count) => createSeededInstallation(bench, count));
  const getArchivePath = memoizeBySize(async (count) => {
    const path = createPath('everyone.json');
    return measureCommandMs(await getInstallationEnv(count), ['export', path]).then(() => path);
  });
  /** One user's reminders, in a database and in each format. */
  const getUserFiles = memoizeBySize(async (rows) => {
    const [env, csv, ics, json] = [
      createEmptyEnv(),
      createPath('own.csv'),
      createPath('own.ics'),
      createPath('own.json'),
    ];
    writeFileSync(csv, buildCsv(rows));
    await measureCommandMs(env, ['import', csv, ...OWNER]);
    for (const path of [ics, json]) await measureCommandMs(env, ['export', path, ...OWNER]);
    return { env, csv, ics, json };
  });
  const buildRequests = (count: number) =>
    createArray(count, (index) => `remind me in 2 days at 9am to water fern ${index}\n`).join('');

  type Command = [label: string, usualSize: number, measureAtSize: (size: number) => Promise<number>];
  const buildInstallationCommand = (name: string, args: () => Promise<string[]> | string[] = () => []): Command => [
    `${name}, with # reminders and calls to Claude`,
    USUAL_REMINDERS,
    async (count) => {
      // Each run gets a copy, because `copy-to` marks its source as moved.
      const env = { ...(await getInstallationEnv(count)), ...createEmptyEnv() };
      copyFileSync((await getInstallationEnv(count)).NUDGE_DATABASE, env.NUDGE_DATABASE);
      return measureCommandMs(env, [name, ...(await args())]);
    },
  ];
  const commands: Command[] = [
    [
      'parse, # lines',
      200,
      (count) => measureCommandMs({}, ['parse', '--json', '--zone', 'UTC'], buildRequests(count)),
    ],
    ['chat, # piped lines', 50, (count) => measureCommandMs(createEmptyEnv(), ['chat'], buildRequests(count))],
    ...(['csv', 'ics', 'json'] as const).flatMap((format): Command[] => [
      [
        `import, # reminders as ${format}`,
        USUAL_ROWS,
        async (rows) => measureCommandMs(createEmptyEnv(), ['import', (await getUserFiles(rows))[format], ...OWNER]),
      ],
      [
        `export, # reminders as ${format}`,
        USUAL_ROWS,
        async (rows) => measureCommandMs((await getUserFiles(rows)).env, ['export', '--format', format, ...OWNER]),
      ],
    ]),
    [
      'import, an installation of # reminders',
      USUAL_REMINDERS,
      async (count) => measureCommandMs(createEmptyEnv(), ['import', await getArchivePath(count)]),
    ],
    buildInstallationCommand('export', () => [createPath('everyone.json')]),
    buildInstallationCommand('backup', () => [createPath('backup.db')]),
    buildInstallationCommand('copy-to', async () => [await postgres.createDatabase()]),
    buildInstallationCommand('usage'),
    buildInstallationCommand('doctor'),
  ];

  const figures: Figure[] = [];
  for (const command of commands) figures.push(await measureGrowth(bench, ...command));
  await postgres.stop();
  return figures;
};
