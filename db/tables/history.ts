import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { type Insertable, type RawBuilder, sql } from 'kysely';
import { defineBulkQuery, type InputTable, listColumnNames, selectInputRows } from '../bulk-query.ts';
import { defineQuery, getOnlyRow, type Placeholders } from '../compiled-query.ts';
import type { Db, Row, Tables } from '../schema.ts';

type NewHistoryRow = Insertable<Tables['history']>;

const TURN_ID = sql<number>`coalesce(turn, id)`;

const insertEntry = defineQuery((db, entry: Placeholders<NewHistoryRow>) =>
  db.insertInto('history').values(entry).returning('id'),
);

/** Returns the new turn's id. */
export async function insertTurn(db: Db, firstEntry: NewHistoryRow): Promise<number> {
  return getOnlyRow(await insertEntry(db, firstEntry)).id;
}

const NOTE_COLUMNS = {
  conversation: 'text',
  userKey: 'text',
  role: 'text',
  content: 'text',
  createdAt: 'bigint',
} as const;

/** Each note is a complete turn of one entry. */
export const insertHistoryNotes = defineBulkQuery(
  NOTE_COLUMNS,
  (db, input: InputTable<Pick<Row<'history'>, keyof typeof NOTE_COLUMNS>>) =>
    db.insertInto('history').columns(listColumnNames(NOTE_COLUMNS)).expression(selectInputRows(db, input)),
);

type AppendedEntry = Pick<Row<'history'>, 'role' | 'content' | 'toolUseId' | 'effect' | 'transient'>;

const insertEntryOfTurn = defineQuery((db, entry: Placeholders<AppendedEntry & { turn: number }>) => {
  const inheritedColumns = ['conversation', 'userKey', 'createdAt'] as const;
  const values = db
    .selectFrom('history')
    .select(inheritedColumns)
    .select(Object.entries<RawBuilder<unknown>>(entry).map(([column, value]) => value.as(column)))
    .where('id', '=', entry.turn);
  return db
    .insertInto('history')
    .columns([...inheritedColumns, ...(Object.keys(entry) as (keyof typeof entry)[])])
    .expression(values);
});

/** Does nothing if `turn` has been deleted. The entry gets the turn's `createdAt`, so that a turn expires as a unit. */
export async function appendIfTurnExists(db: Db, turn: number, entry: AppendedEntry): Promise<void> {
  await insertEntryOfTurn(db, { ...entry, turn });
}

/** More than a transcript can hold. Delivery notes accumulate without a limit until a model turn trims them. */
const MAX_EARLIER_ENTRIES = 1000;

const selectHistory = defineQuery(
  (db, { conversation, lastTurn }: Placeholders<{ conversation: string; lastTurn: number }>) => {
    const oldestId = db
      .selectFrom('history')
      .select('id')
      .where('conversation', '=', conversation)
      .where('id', '<=', lastTurn)
      .orderBy('id', 'desc')
      .limit(1)
      .offset(MAX_EARLIER_ENTRIES);
    const firstTurn = sql<number>`coalesce(${oldestId}, 0)`;
    return db
      .selectFrom('history')
      .select([TURN_ID.as('turn'), 'id', 'userKey', 'role', 'content', 'toolUseId', 'effect', 'transient'])
      .where('conversation', '=', conversation)
      .where('id', '>=', firstTurn)
      .where(TURN_ID, '>=', firstTurn)
      .where(TURN_ID, '<=', lastTurn)
      .orderBy(TURN_ID)
      .orderBy('id');
  },
);

/**
 * Lists `lastTurn` and the whole turns among the `MAX_EARLIER_ENTRIES` before it. Ordered by turn, so that the note of
 * a reminder delivered mid-turn never separates a tool call from its result.
 */
export async function listHistoryThroughTurn(db: Db, conversation: string, lastTurn: number) {
  return (await selectHistory(db, { conversation, lastTurn })).rows;
}

const DELETE_PAGE_ROWS = 2000;

/**
 * Deletes, one page per statement, the entries that are too old for `listHistoryThroughTurn` to return for `lastTurn`.
 * Call it outside a transaction and before `deleteTurnsBefore`, to bound the row count of that statement.
 */
export async function deleteUnreadableEntries(
  db: Db,
  conversation: string,
  lastTurn = Number.MAX_SAFE_INTEGER,
): Promise<void> {
  const entryIds = db.selectFrom('history').select('id').where('conversation', '=', conversation);
  const oldestReadable = await entryIds
    .where('id', '<=', lastTurn)
    .orderBy('id', 'desc')
    .limit(1)
    .offset(MAX_EARLIER_ENTRIES)
    .executeTakeFirst();
  if (!oldestReadable) return;
  const pageIds = entryIds.where('id', '<', oldestReadable.id).orderBy('id').limit(DELETE_PAGE_ROWS);
  const deletePage = db.deleteFrom('history').where('id', 'in', pageIds);
  while ((await deletePage.executeTakeFirstOrThrow()).numDeletedRows > 0) await yieldToEventLoop();
}

export async function deleteTurnsBefore(db: Db, conversation: string, turn: number): Promise<void> {
  await db.deleteFrom('history').where('conversation', '=', conversation).where(TURN_ID, '<', turn).execute();
}

export async function deleteConversation(db: Db, conversation: string): Promise<void> {
  await db.deleteFrom('history').where('conversation', '=', conversation).execute();
}

export async function deleteTurn(db: Db, turn: number): Promise<void> {
  await db
    .deleteFrom('history')
    .where((eb) => eb('turn', '=', turn).or('id', '=', turn))
    .execute();
}

const deleteTransientRows = defineQuery((db, { turn }: Placeholders<{ turn: number }>) =>
  db.deleteFrom('history').where('turn', '=', turn).where('transient', '=', 1),
);

export async function deleteTransientEntries(db: Db, turn: number): Promise<void> {
  await deleteTransientRows(db, { turn });
}
