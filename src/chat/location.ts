import { z } from 'zod';

const platformSchema = z.enum(['slack', 'discord', 'terminal']);
export type Platform = z.infer<typeof platformSchema>;

export const destinationSchema = z.object({
  platform: platformSchema,
  /** The id of the Slack team or Discord guild. Empty if there is none, as in a Discord DM. */
  workspace: z.string(),
  /** A Discord thread is a channel, so its id is stored here. */
  channel: z.string(),
  /** Slack's `thread_ts`. */
  thread: z.string().nullable(),
  /** The adapter's opaque, short-lived token for a reply that only the sender of a slash command sees. */
  ephemeralToken: z.string().optional(),
});
/** The address that a message is sent to. */
export type Destination = z.infer<typeof destinationSchema>;

export const chatLocationSchema = destinationSchema.extend({
  /** True for a conversation between the bot and one user. */
  isDirectMessage: z.boolean(),
});
/** The location of an event, which is also the destination of its reply. */
export type ChatLocation = z.infer<typeof chatLocationSchema>;

export const mentionSchema = z.object({
  kind: z.enum(['user', 'group', 'channel', 'everyone']),
  /** For the kind `everyone`, either `here` (online members) or `channel` (all members). */
  id: z.string(),
  /** Without a leading @ or #. Empty if the event did not include it. */
  name: z.string(),
});
export type Mention = z.infer<typeof mentionSchema>;

/** Stored in destinations, so it cannot change. */
const UNRESOLVED_DM_PREFIX = 'dm-of:';

/** A DM with `userId` whose channel id is not known yet. The outbox looks the id up before it sends. */
export function createUnresolvedDmLocation(platform: Platform, workspace: string, userId: string): ChatLocation {
  return { platform, workspace, channel: UNRESOLVED_DM_PREFIX + userId, thread: null, isDirectMessage: true };
}

/** An unresolved DM with `userKey`, for when no stored location can be used. Null if it is not a user key. */
export function findUserDmLocation(userKey: string): ChatLocation | null {
  const platform = platformSchema.safeParse(getKeyPlatform(userKey)).data;
  return platform ? createUnresolvedDmLocation(platform, '', getPlatformUserId(userKey)) : null;
}

/** Returns the user id of an unresolved DM, and null for any other destination. */
export const findUnresolvedDmUserId = ({ channel }: Destination) =>
  channel.startsWith(UNRESOLVED_DM_PREFIX) ? channel.slice(UNRESOLVED_DM_PREFIX.length) : null;

/** A user key identifies a user across platforms, as in `slack:U123`. */
export const buildUserKey = (platform: Platform, userId: string) => `${platform}:${userId}`;

export const getPlatformUserId = (userKey: string) => userKey.slice(userKey.indexOf(':') + 1);

/** Returns the platform of a user key or a channel key. */
export const getKeyPlatform = (key: string) => key.slice(0, key.indexOf(':')) as Platform;

export const buildChannelKey = ({ platform, channel }: Destination) => `${platform}:${channel}`;

/** All threads of a DM form one conversation. A user's slash commands form another, whichever channel they are in. */
export function buildConversationKey(location: ChatLocation, userKey: string): string {
  if (location.ephemeralToken) return `${userKey}:commands`;
  const channelKey = buildChannelKey(location);
  return location.thread && !location.isDirectMessage ? `${channelKey}:${location.thread}` : channelKey;
}
