import { stripControlCharacters } from '../../adapters/terminal/style.ts';
import { formatUsageDay, getDailyCost, summarizeUsageBy } from '../../db/tables/usage.ts';
import { findUser } from '../../db/tables/users.ts';
import { hasKnownPrice } from '../../src/agent/prices.ts';
import { SetupError } from '../../src/lib/errors.ts';
import { DAY_MS } from '../../src/time/local-date-time.ts';
import type { Config } from '../config/config.ts';
import { formatDollars, formatTable } from '../console/output.ts';
import { openConfiguredDatabase } from '../wiring/engine.ts';

export async function runUsageCommand(config: Config, options: { days: string }): Promise<void> {
  if (!/^[1-9]\d{0,3}$/.test(options.days)) throw new SetupError('--days must be a whole number, such as 30.');
  await using db = await openConfiguredDatabase(config);
  const since = formatUsageDay(Date.now() - (Number(options.days) - 1) * DAY_MS);
  const budget = config.claude ? ` of $${config.claude.settings.dailyBudgetUsd}` : '';
  console.log(`Spent today (UTC): ${formatDollars(await getDailyCost(db, formatUsageDay(Date.now())))}${budget}`);

  const labels = {
    day: async (day: string) => day,
    model: async (model: string) => (hasKnownPrice(model) ? model : `${model} (price unknown; counted at the highest)`),
    userKey: async (key: string) =>
      `${key || 'forgotten'} ${stripControlCharacters((await findUser(db, key))?.name ?? '')}`,
  };
  for (const column of ['day', 'model', 'userKey'] as const) {
    const rows = [
      [
        `By ${column === 'userKey' ? 'person' : column}, since ${since}`,
        'Calls',
        'Tokens in',
        'From cache',
        'Tokens out',
        'Cost',
      ],
    ];
    const groups = await summarizeUsageBy(db, column, since);
    for (const { group, calls, inputTokens, cachedTokens, outputTokens, costNanoUsd } of groups) {
      const counts = [calls, inputTokens, cachedTokens, outputTokens].map((count) => count.toLocaleString('en'));
      rows.push([await labels[column](group), ...counts, formatDollars(costNanoUsd)]);
    }
    if (rows.length > 1) console.log(`\n${formatTable(rows)}`);
  }
}
