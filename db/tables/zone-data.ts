import type { Updateable } from 'kysely';
import { sql } from 'kysely';
import type { Db, Row, Tables } from '../schema.ts';

/** The newest version of the zone data that has been used. Versions such as 2026c sort as text. */
export function findLatestZoneData(db: Db) {
  return db.selectFrom('zoneData').selectAll().orderBy('version', 'desc').limit(1).executeTakeFirst();
}

/** Does nothing if another replica has stored the version. */
export async function insertZoneData(db: Db, row: Row<'zoneData'>): Promise<void> {
  await db
    .insertInto('zoneData')
    .values(row)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** Keeps the time of the first call. */
export async function markZoneDataApplied(db: Db, version: string, nowMs: number): Promise<void> {
  await db
    .updateTable('zoneData')
    .set({ appliedAt: nowMs })
    .where('version', '=', version)
    .where('appliedAt', 'is', null)
    .execute();
}

export function listPendingRemindersAfter(db: Db, afterId: number, limit: number) {
  return db
    .selectFrom('reminders')
    .selectAll()
    .where('id', '>', afterId)
    .where('status', 'in', ['active', 'paused'])
    .orderBy('id')
    .limit(limit)
    .execute();
}

/** Does nothing if the reminder has been changed or fired since `row` was read. */
export async function updateReminderIfUnchanged(
  db: Db,
  row: Pick<Row<'reminders'>, 'id' | 'revision' | 'dueAt'>,
  update: Updateable<Tables['reminders']>,
): Promise<void> {
  await db
    .updateTable('reminders')
    .set({ ...update, revision: sql`revision + 1` })
    .where('id', '=', row.id)
    .where('revision', '=', row.revision)
    .where('status', 'in', ['active', 'paused'])
    .where('dueAt', row.dueAt === null ? 'is' : '=', row.dueAt)
    .execute();
}
