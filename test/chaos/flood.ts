import type { Db } from '../../db/schema.ts';
import { seedReminders } from '../bench/seed.ts';
import type { FakePlatform } from '../fakes/platform.ts';
import type { SeededNotification } from './invariants.ts';

const REMINDERS_PER_WAVE = 200;
/** Discord's client allows itself 50 requests a second. */
const RECIPIENT_COUNTS = { slack: 25, discord: 3 };
/** Seconds after the wave is due. The flood is still queued at each of these times. */
const BYSTANDER_DELAYS = [1, 2, 3];

export const buildLocation = ({ platform }: FakePlatform, channel: string, isDirectMessage = true) => ({
  platform,
  workspace: '',
  channel,
  thread: null,
  isDirectMessage,
});

/** One user who floods the DMs of many recipients and a channel, and a bystander who shares that channel. */
export function createFlood(fakePlatform: FakePlatform) {
  const { platform } = fakePlatform;
  const [flooder, bystander] = ['flooder', 'bystander'].map((name) => fakePlatform.addUser(name, 'America/New_York'));
  const buildDmLocation = (userId: string) => buildLocation(fakePlatform, fakePlatform.getDmChannelId(userId));
  const sharedLocation = buildLocation(fakePlatform, fakePlatform.addChannel('flooded'), false);
  const recipients = Array.from({ length: RECIPIENT_COUNTS[platform] }, (_, index) => {
    const name = `recipient${index}`;
    const id = fakePlatform.addUser(name, 'America/New_York');
    return { kind: 'user', id, name, zone: null, location: buildDmLocation(id) };
  });
  const notifications: SeededNotification[] = [];
  let reminderCount = 0;

  function describeReminder(
    userId: string,
    dueMs: number,
    location,
    options = {} as { recipients?: typeof recipients },
  ) {
    const text = `seeded ${platform}${reminderCount++}`;
    for (const { channel } of options.recipients?.map((recipient) => recipient.location) ?? [location])
      notifications.push({ text, channel, dueMs, role: userId === flooder ? 'flood' : 'bystander' });
    return { text, dueMs, userId, location, options };
  }

  return {
    notifications,
    async seedWave(db: Db, dueMs: number) {
      await seedReminders(db, 2 * REMINDERS_PER_WAVE, (index: number) =>
        index % 2 === 0
          ? describeReminder(flooder, dueMs, buildDmLocation(flooder), { recipients })
          : describeReminder(flooder, dueMs, sharedLocation),
      );
    },
    /** The bystander's reminders, in their DM and in the shared channel. They must be on time, so nothing may be killed. */
    async seedBystander(db: Db, waveDueMs: number) {
      const plans = BYSTANDER_DELAYS.flatMap((seconds) =>
        [buildDmLocation(bystander), sharedLocation].map((location) => ({
          dueMs: waveDueMs + seconds * 1000,
          location,
        })),
      );
      await seedReminders(db, plans.length, (index: number) =>
        describeReminder(bystander, plans[index].dueMs, plans[index].location),
      );
    },
  };
}
