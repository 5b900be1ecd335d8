import { type Insertable, sql } from 'kysely';
import { defineQuery, getOnlyRow, type Placeholders } from '../compiled-query.ts';
import type { Db, Tables } from '../schema.ts';

const sumColumn = (column: string) => sql<number>`cast(coalesce(sum(${sql.raw(column)}), 0) as bigint)`;

export const formatUsageDay = (atMs: number) => new Date(atMs).toISOString().slice(0, 10);

const insertUsageRow = defineQuery((db, usage: Placeholders<Insertable<Tables['usage']>>) =>
  db.insertInto('usage').values(usage),
);

export async function insertUsage(db: Db, usage: Insertable<Tables['usage']>): Promise<void> {
  await insertUsageRow(db, usage);
}

const selectDailyCost = defineQuery((db, { day, userKey }: Placeholders<{ day: string; userKey?: string }>) => {
  const query = db.selectFrom('usage').select(sumColumn('cost_nano_usd').as('cost')).where('day', '=', day);
  return userKey ? query.where('userKey', '=', userKey) : query;
});

/** In billionths of a dollar. Without `userKey`, the total of all users. */
export async function getDailyCost(db: Db, day: string, userKey?: string): Promise<number> {
  return getOnlyRow(await selectDailyCost(db, { day, userKey })).cost;
}

/** `sinceDay` only limits the index scan. */
export async function getTurnCost(db: Db, turn: number, sinceDay: string): Promise<number> {
  const { cost } = await db
    .selectFrom('usage')
    .select(sumColumn('cost_nano_usd').as('cost'))
    .where('day', '>=', sinceDay)
    .where('turn', '=', turn)
    .executeTakeFirstOrThrow();
  return cost;
}

export function summarizeUsageBy(db: Db, column: 'day' | 'userKey' | 'model', sinceDay: string) {
  return db
    .selectFrom('usage')
    .select((eb) => [
      eb.ref(column).as('group'),
      eb.fn.countAll<number>().as('calls'),
      sumColumn('input_tokens').as('inputTokens'),
      sumColumn('cached_tokens').as('cachedTokens'),
      sumColumn('output_tokens').as('outputTokens'),
      sumColumn('cost_nano_usd').as('costNanoUsd'),
    ])
    .where('day', '>=', sinceDay)
    .groupBy(column)
    .orderBy(column)
    .execute();
}
