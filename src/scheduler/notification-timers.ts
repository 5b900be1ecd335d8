import type { Db } from '../../db/schema.ts';
import { deleteUnsnoozedOccurrences, lockExpiredTimers, updateOccurrenceColumn } from '../../db/tables/occurrences.ts';
import type { NewDelivery } from '../delivery/delivery.ts';
import { REMINDER_KINDS } from '../reminders/kinds/registry.ts';
import { type DueNotification, decodeTimerRows, prepareNotifications } from './notifications.ts';

type NotificationTimer = 'snoozedUntil' | 'nextNotificationAt';

function getTimerCause(timer: NotificationTimer, wasDelivered: boolean): DueNotification['cause'] {
  // Moving an undelivered occurrence also sets `snoozedUntil`. Its expiry is then the first notification.
  if (timer === 'snoozedUntil') return wasDelivered ? 'snooze' : 'first';
  return wasDelivered ? 'nag' : 'deferred';
}

/**
 * Clears the expired `timer` values of `reminderIds`: a snooze ends, a nag is due or quiet hours end. Returns their
 * notifications, which the caller must insert in `tx`.
 */
export async function processNotificationTimers(
  tx: Db,
  timer: NotificationTimer,
  reminderIds: number[],
  nowMs: number,
): Promise<NewDelivery[]> {
  const rows = await lockExpiredTimers(tx, timer, reminderIds, nowMs);
  const notifications = (await decodeTimerRows(tx, rows)).map(({ row, reminder }) => {
    const { id, scheduledAt, assigneeKey, timerAt, deliveredAt, nags } = row;
    const cause = getTimerCause(timer, deliveredAt !== null);
    return { reminder, reminderId: id, scheduledAt, assigneeKey, dueMs: timerAt, cause, nags };
  });
  const clearedValues = notifications.map((notification) => ({ ...notification, value: null }));
  await updateOccurrenceColumn(tx, timer, clearedValues);
  if (timer === 'snoozedUntil') await updateOccurrenceColumn(tx, 'deliveredAt', clearedValues);

  const notifiesAssignees = ({ reminder }: DueNotification) => REMINDER_KINDS[reminder.kind].notifiesAssignees;
  // Such a kind has an occurrence row only to hold the new time of an occurrence that was moved.
  for (const { reminder, dueMs } of notifications.filter((notification) => !notifiesAssignees(notification))) {
    await deleteUnsnoozedOccurrences(tx, [reminder.id]);
    await REMINDER_KINDS[reminder.kind].onDue(tx, reminder, dueMs, nowMs);
  }
  const { deliveries, undeferred } = await prepareNotifications(tx, notifications.filter(notifiesAssignees), nowMs);
  const nagCounts = undeferred.filter(({ cause }) => cause === 'nag').map((nag) => ({ ...nag, value: nag.nags + 1 }));
  await updateOccurrenceColumn(tx, 'nags', nagCounts);
  return deliveries;
}
