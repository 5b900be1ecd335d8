import { setTimeout as sleep } from 'node:timers/promises';
import { measureReplyMs, startInstallation } from '../installation.ts';
import { type Bench, buildTarget, calculateMedian, type Figure, roundFigure, type Scenario } from '../measure.ts';
import { seedReminders } from '../seed.ts';

/** The fakes accept `maxCount` messages per `seconds`. */
const LOADS = {
  slack: { count: 1000, maxCount: 600, seconds: 60 },
  discord: { count: 5000, maxCount: 50, seconds: 1 },
};
const REMINDERS_PER_USER = 5;
const LEAD_MS = 5000;
/** Not a whole number of seconds, so that messages fall in every part of a rate-limit window. */
const BETWEEN_MESSAGES_MS = 1700;

async function measureBurst(bench: Bench, platform: keyof typeof LOADS): Promise<Figure[]> {
  const { count, maxCount, seconds } = LOADS[platform];
  const installation = await startInstallation(bench, { enforceRateLimits: true });
  const fakePlatform = installation[platform];
  const users = Array.from({ length: count / REMINDERS_PER_USER }, (_, index) =>
    fakePlatform.addUser(`person${index}`),
  );
  const dueMs = Math.ceil((Date.now() + LEAD_MS) / 1000) * 1000;
  await installation.withDatabase((db) =>
    seedReminders(db, count, (index: number) => {
      const userId = users[index % users.length];
      const location = {
        platform,
        workspace: '',
        channel: fakePlatform.getDmChannelId(userId),
        thread: null,
        isDirectMessage: true,
      };
      return { text: `Water fern ${index}`, dueMs, userId, location };
    }),
  );
  const nudge = await installation.startServer();
  await sleep(dueMs - Date.now());

  const listDelivered = () => fakePlatform.botMessages.filter(({ text }) => text.startsWith('⏰'));
  const replies: Promise<number>[] = [];
  while (listDelivered().length < count) {
    const userId = fakePlatform.addUser(`requester${replies.length}`, 'UTC');
    replies.push(measureReplyMs(fakePlatform, userId, 'remind me in 2 days at 9am to stretch', /Reminder set/));
    await sleep(BETWEEN_MESSAGES_MS);
  }
  const replyMs = await Promise.all(replies);
  await nudge.stop();

  const lastMs = listDelivered().at(-1).receivedAtMs;
  const rateLimitedCount = fakePlatform.calls.filter(({ status }) => status === 429).length;
  bench.note(
    `${platform}: ${replies.length} replies meanwhile, with a median of ${roundFigure(calculateMedian(replyMs))} ms`,
  );
  // Replies are not counted, although they use part of the rate limit.
  const minimumSeconds = (Math.ceil(count / maxCount) - 1) * seconds;
  const label = `${count.toLocaleString('en-US')} at once on ${platform}`;
  return [
    {
      what: label,
      unit: 's',
      nudge: (lastMs - dueMs) / 1000,
      against: 'the rate limit',
      baseline: minimumSeconds,
      target: minimumSeconds / 0.9,
    },
    { what: `429s for ${label}`, unit: '%', nudge: (100 * rateLimitedCount) / count, ...buildTarget(1) },
    { what: `Slowest reply during ${label}`, unit: 'ms', nudge: Math.max(...replyMs), ...buildTarget(1000) },
  ];
}

export const measure: Scenario = async (bench) => [
  ...(await measureBurst(bench, 'slack')),
  ...(await measureBurst(bench, 'discord')),
];
