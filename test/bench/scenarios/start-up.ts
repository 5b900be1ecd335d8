import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { startInstallation } from '../installation.ts';
import { measureDurationMs, runInterleaved, type Scenario } from '../measure.ts';

const PACKAGES = ['@slack/bolt', 'discord.js', '@anthropic-ai/sdk', 'node-cron', 'better-sqlite3', 'date-fns/addDays'];
const IMPORTS = PACKAGES.map((name) => `import '${name}';`).join('');

export const measure: Scenario = async (bench) => {
  const { startServer } = await startInstallation(bench);
  const { nudge, baseline } = await runInterleaved(bench.rounds * 2, {
    async nudge() {
      const starting = startServer();
      const ms = await measureDurationMs(() => starting);
      await (await starting).stop();
      return ms;
    },
    baseline: () =>
      measureDurationMs(() =>
        promisify(execFile)(process.execPath, ['--input-type=module', '-e', IMPORTS], { env: {} }),
      ),
  });
  const against = 'importing the six main packages';
  return [
    { what: 'Start-up to both platforms connected', unit: 'ms', nudge, against, baseline, target: 1.5 * baseline },
  ];
};
