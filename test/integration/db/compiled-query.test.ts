import { expect, test, vi } from 'vitest';
import { defineQuery, isInList, type Placeholders } from '../../../db/compiled-query.ts';
import type { Db } from '../../../db/schema.ts';
import { findUser, upsertUser } from '../../../db/tables/users.ts';
import { runTransaction } from '../../../db/transaction.ts';
import { openTestDatabase } from './setup.ts';

async function openDatabaseWithUsers(...keys: string[]) {
  const { db } = await openTestDatabase();
  for (const [index, key] of keys.entries()) await upsertUser(db, { key, name: key, seenAt: index });
  return db;
}

test('a query is built once for the pool and once for transactions, and binds the values of each call', async () => {
  const db = await openDatabaseWithUsers('a', 'b');
  const buildQuery = vi.fn((connection: Db, { key }: Placeholders<{ key: string }>) =>
    connection.selectFrom('users').select('seenAt').where('key', '=', key).where('name', '<>', 'c'),
  );
  const selectSeenAt = defineQuery(buildQuery);
  for (const [seenAt, key] of ['a', 'b'].entries()) {
    expect((await selectSeenAt(db, { key })).rows).toEqual([{ seenAt }]);
    expect((await runTransaction(db, (tx) => selectSeenAt(tx, { key }))).rows).toEqual([{ seenAt }]);
  }
  expect(buildQuery.mock.calls.map(([connection]) => connection.isTransaction)).toEqual([false, true]);
});

test('an undefined parameter is omitted, and null is bound', async () => {
  const db = await openDatabaseWithUsers('a');
  type Update = { name?: string | undefined; region?: string | null };
  const updateUsers = defineQuery((connection, update: Placeholders<Update>) =>
    connection.updateTable('users').set(update),
  );
  await updateUsers(db, { name: 'b\0', region: 'DE' });
  await updateUsers(db, { name: undefined, region: null });
  expect(await findUser(db, 'a')).toMatchObject({ name: 'b', region: null });
});

test('a list parameter has any length, and its items are normalized like other values', async () => {
  const db = await openDatabaseWithUsers('a', 'b"\\,{}', 'c');
  const selectKeys = defineQuery((connection, { keys, times }: Placeholders<{ keys: string[]; times: number[] }>) =>
    connection
      .selectFrom('users')
      .select('key')
      .where((eb) => eb.or([isInList(connection, 'key', keys), isInList(connection, 'seenAt', times)]))
      .orderBy('key'),
  );
  const listKeys = async (keys: string[], times: number[]) =>
    (await selectKeys(db, { keys, times })).rows.map(({ key }) => key);
  expect(await listKeys([], [])).toEqual([]);
  expect(await listKeys(['a\0', 'b"\\,{}'], [])).toEqual(['a', 'b"\\,{}']);
  expect(await listKeys([], [2, 1e300, Number.NaN])).toEqual(['c']);
});
