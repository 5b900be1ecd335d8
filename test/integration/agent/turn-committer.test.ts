import { expect, test, vi } from 'vitest';
import type { Db } from '../../../db/schema.ts';
import { listUsers, upsertUser } from '../../../db/tables/users.ts';
import { runTransaction } from '../../../db/transaction.ts';
import { createTurnCommitter, LeaseLostError } from '../../../src/agent/turn-committer.ts';
import { openTestDatabase } from '../db/setup.ts';

const createInsert = (key: string) => async (tx: Db) => void (await upsertUser(tx, { key, name: key, seenAt: 0 }));

async function openCommitter({ hasLease = true } = {}) {
  const { db } = await openTestDatabase();
  const onTransaction = vi.fn();
  const committer = createTurnCommitter((work) => {
    onTransaction();
    return runTransaction(db, (tx) => work(tx, hasLease));
  });
  committer.deferWrite(createInsert('deferred'));
  return { ...committer, onTransaction, listKeys: async () => (await listUsers(db, null)).map(({ key }) => key) };
}

test('a deferred write shares the transaction of the next commit', async () => {
  const { commit, flushWrites, onTransaction, listKeys } = await openCommitter();
  await commit(createInsert('work'));
  await flushWrites();
  expect(await listKeys()).toEqual(['deferred', 'work']);
  expect(onTransaction).toHaveBeenCalledTimes(1);
});

test('a deferred write is committed alone if the turn waits', async () => {
  const { listKeys } = await openCommitter();
  await expect.poll(listKeys).toEqual(['deferred']);
});

test('a deferred write is repeated after the work that shared its transaction throws', async () => {
  const { commit, flushWrites, listKeys } = await openCommitter();
  await expect(commit(() => Promise.reject(new Error('bug')))).rejects.toThrow('bug');
  await flushWrites();
  expect(await listKeys()).toEqual(['deferred']);
});

test('without the lease, a deferred write is committed and the work is not run', async () => {
  const { commit, listKeys } = await openCommitter({ hasLease: false });
  await expect(commit(createInsert('work'))).rejects.toThrow(LeaseLostError);
  expect(await listKeys()).toEqual(['deferred']);
});

test('after a storage error, a deferred write is not repeated and later commits fail', async () => {
  const { commit, onTransaction } = await openCommitter();
  const error = Object.assign(new Error('connection lost'), { code: 'POSTGRES_DOWN' });
  await expect(commit(() => Promise.reject(error))).rejects.toBe(error);
  await expect(commit(createInsert('work'))).rejects.toBe(error);
  expect(onTransaction).toHaveBeenCalledTimes(1);
});
