import { type APIMessage, MessageType, type REST, RESTJSONErrorCodes, Routes } from 'discord.js';
import type { HistoryQuery } from '../../src/chat/adapter.ts';
import type { Message, PastMessage } from '../../src/chat/inbound.ts';
import { type EntityCache, isThread } from './entity-cache.ts';
import { hasErrorCode } from './errors.ts';
import { getReplyTargetId, isAuthoredMessage, toPastMessage } from './message.ts';
import { requireReadableGuild } from './permissions.ts';
import { fetchResource, ignoreNotFoundError } from './rest.ts';

const PAGE_SIZE = 100;
const MAX_PAGES = 50;
/** Each step up a reply chain costs one request. */
const MAX_REPLY_CHAIN_LENGTH = 5;

const compareOldestFirst = (left: APIMessage, right: APIMessage) => Number(BigInt(left.id) - BigInt(right.id));

/** Yields messages oldest first. Yields nothing if the bot cannot read the channel's history. */
export async function* iterateMessagesAfter(
  rest: REST,
  channel: string,
  messageId: string,
): AsyncGenerator<APIMessage> {
  let afterId = messageId;
  for (let pageCount = 0; pageCount < MAX_PAGES; pageCount++) {
    const page = await fetchPage(rest, channel, { after: afterId, limit: `${PAGE_SIZE}` });
    yield* page;
    const last = page[PAGE_SIZE - 1];
    if (!last) return;
    afterId = last.id;
  }
}

async function fetchPage(rest: REST, channel: string, query: Record<string, string>): Promise<APIMessage[]> {
  const page = await fetchResource<APIMessage[]>(rest, Routes.channelMessages(channel), query).catch(
    ignoreNotFoundError,
  );
  return (page ?? []).toSorted(compareOldestFirst);
}

export async function fetchPrecedingMessages(
  rest: REST,
  cache: EntityCache,
  message: Pick<Message, 'id' | 'location' | 'replyTo'>,
  limit: number,
): Promise<PastMessage[]> {
  const { channel, workspace, isDirectMessage } = message.location;
  const messages: APIMessage[] = [];
  for (let id = message.replyTo; id && messages.length < Math.min(limit, MAX_REPLY_CHAIN_LENGTH);) {
    const parentMessage = await fetchResource<APIMessage>(rest, Routes.channelMessage(channel, id)).catch(
      ignoreNotFoundError,
    );
    if (parentMessage) messages.unshift(parentMessage);
    id = parentMessage && getReplyTargetId(parentMessage);
  }
  if (!message.replyTo && !isDirectMessage && limit > 0 && isThread(await cache.fetchChannel(channel))) {
    const page = await fetchPage(rest, channel, { before: message.id, limit: `${Math.min(limit, PAGE_SIZE)}` });
    // The first message of a thread is a reference to the message that the thread was created from.
    const resolveThreadStarter = (rawMessage: APIMessage) =>
      (rawMessage.type === MessageType.ThreadStarterMessage && rawMessage.referenced_message) || rawMessage;
    messages.push(...page.map(resolveThreadStarter).filter(isAuthoredMessage));
  }
  return messages.map((rawMessage) => toPastMessage(rawMessage, workspace));
}

/** Paginates backwards from the newest message, until `limit` messages satisfy `isMatch` or `sinceMs` is reached. */
async function fetchRecentMessages(
  rest: REST,
  channel: string,
  { sinceMs, limit }: HistoryQuery,
  isMatch: (message: APIMessage) => boolean,
): Promise<APIMessage[]> {
  const messages: APIMessage[] = [];
  const query: Record<string, string> = { limit: `${PAGE_SIZE}` };
  for (let pageCount = 0; pageCount < MAX_PAGES; pageCount++) {
    const page = (await fetchResource<APIMessage[]>(rest, Routes.channelMessages(channel), query)).toSorted(
      compareOldestFirst,
    );
    const messagesInRange = page.filter(({ timestamp }) => Date.parse(timestamp) >= sinceMs);
    messages.push(...messagesInRange.filter(isAuthoredMessage).filter(isMatch));
    if (!messagesInRange[0] || messagesInRange.length < PAGE_SIZE || messages.length >= limit) return messages;
    query.before = messagesInRange[0].id;
  }
  throw new Error(`Channel ${channel} has over ${MAX_PAGES * PAGE_SIZE} messages to search`);
}

function ignoreUnknownChannelError(error: unknown): APIMessage[] {
  if (hasErrorCode(error, RESTJSONErrorCodes.UnknownChannel)) return [];
  throw error;
}

export async function fetchMessagesSince(
  rest: REST,
  cache: EntityCache,
  channel: string,
  query: HistoryQuery,
): Promise<PastMessage[]> {
  const { parentMessageId, limit } = query;
  if (limit < 1) return [];
  // Without Read Message History, Discord returns an empty list instead of an error.
  const guildId = await requireReadableGuild(rest, cache, channel);
  const includesAllMessages = !parentMessageId || isThread(await cache.fetchChannel(channel));
  const messages = await fetchRecentMessages(rest, channel, query, (message) =>
    includesAllMessages ? message.id !== parentMessageId : getReplyTargetId(message) === parentMessageId,
  );
  // The id of a thread equals the id of the message that it was created from.
  if (!includesAllMessages && guildId)
    messages.push(
      ...(await fetchRecentMessages(rest, parentMessageId, query, () => true).catch(ignoreUnknownChannelError)),
    );
  return messages
    .toSorted(compareOldestFirst)
    .slice(-limit)
    .map((rawMessage) => toPastMessage(rawMessage, guildId));
}
