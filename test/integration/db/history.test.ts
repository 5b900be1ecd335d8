import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { expect, test } from 'vitest';
import {
  appendIfTurnExists,
  deleteUnreadableEntries,
  insertHistoryNotes,
  insertTurn,
  listHistoryThroughTurn,
} from '../../../db/tables/history.ts';
import { startDomain } from '../../harness/domain.ts';

const NOTE = { conversation: 'dm', userKey: 'slack:requester', role: 'user', content: '[]', createdAt: 0 } as const;
const REPLY = { role: 'assistant', content: '[]', toolUseId: null, effect: null, transient: 0 } as const;

test('a turn reads a bounded number of earlier entries, and only whole turns', async () => {
  const { db } = await startDomain();
  const oldTurn = await insertTurn(db, NOTE);
  await insertHistoryNotes(db, Array(1500).fill(NOTE));
  await appendIfTurnExists(db, oldTurn, REPLY);
  const openTurn = await insertTurn(db, NOTE);
  await insertHistoryNotes(db, Array(1500).fill(NOTE));
  await appendIfTurnExists(db, openTurn, REPLY);
  const turns = (await listHistoryThroughTurn(db, 'dm', openTurn)).map(({ turn }) => turn);
  expect(turns).toHaveLength(999 + 2);
  expect(turns).not.toContain(oldTurn);
  expect(turns.slice(-3)).toEqual([openTurn - 2, openTurn, openTurn]);
});

test('unreadable entries are deleted in pages, and the readable ones and other conversations are kept', async () => {
  const { db } = await startDomain();
  await insertHistoryNotes(db, [{ ...NOTE, conversation: 'other' }, ...Array(6000).fill(NOTE)]);
  const openTurn = await insertTurn(db, NOTE);
  const expectedEntries = await listHistoryThroughTurn(db, 'dm', openTurn);
  const countEntries = async () => (await db.selectFrom('history').select('id').execute()).length;

  const observedCounts: number[] = [];
  let isDeleted = false;
  const deletion = deleteUnreadableEntries(db, 'dm', openTurn).finally(() => (isDeleted = true));
  for (; !isDeleted; await yieldToEventLoop()) observedCounts.push(await countEntries());
  await deletion;
  expect(observedCounts.filter((rowCount) => rowCount > 1002 && rowCount < 6002)).not.toEqual([]);
  expect(await countEntries()).toBe(1002);
  expect(await listHistoryThroughTurn(db, 'dm', openTurn)).toEqual(expectedEntries);
});
