import { setTimeout as sleep } from 'node:timers/promises';
import { type APIGatewayBotInfo, GatewayCloseCodes, type REST, Routes } from 'discord.js';
import { retryUntilAborted } from '../../src/lib/async.ts';
import { SetupError } from '../../src/lib/errors.ts';
import { describeError, INVALID_TOKEN_MESSAGE, isCredentialError, SETUP_ERRORS_BY_CLOSE_CODE } from './errors.ts';
import { createGateway, type Gateway, type GatewayOptions } from './gateway.ts';
import { fetchResource } from './rest.ts';

/** Discord accepts one IDENTIFY per interval from each of `concurrency` buckets of shards. */
const IDENTIFY_INTERVAL_MS = 5000;

export function createIdentifyQueue() {
  const lastSlotByBucket = new Map<number, { shard: number; atMs: number }>();
  /** Reserves a slot and returns the delay until it, in ms. The reconnect backoff spaces repeats by the same shard. */
  return (shard: number, concurrency: number): number => {
    const nowMs = performance.now();
    const last = lastSlotByBucket.get(shard % concurrency);
    const atMs = last && last.shard !== shard ? Math.max(nowMs, last.atMs + IDENTIFY_INTERVAL_MS) : nowMs;
    lastSlotByBucket.set(shard % concurrency, { shard, atMs });
    return atMs - nowMs;
  };
}

/** Discord resets the token of a bot that identifies over 1,000 times a day, so the last 100 are throttled. */
const IDENTIFY_THROTTLE_THRESHOLD = 100;

type ConnectionOptions = Omit<GatewayOptions, 'onFatal' | 'beforeIdentify'> & {
  rest: REST;
  signal: AbortSignal;
  reserveIdentifySlot(shard: number, concurrency: number): number;
};

/** Keeps a gateway open until `signal` aborts. After a fatal close code, the gateway is replaced with a new one. */
export function createConnection({ rest, signal, reserveIdentifySlot, ...options }: ConnectionOptions) {
  const { log } = options;
  let gateway: Gateway | undefined;

  const fetchSessionStartLimit = async () =>
    (await fetchResource<APIGatewayBotInfo>(rest, Routes.gatewayBot())).session_start_limit;
  const logConnectError = (error: unknown) =>
    log.error(
      { detail: isCredentialError(error) ? INVALID_TOKEN_MESSAGE : describeError(error) },
      'Cannot connect to Discord; retrying',
    );

  /** The remaining count comes from Discord, so this also throttles a process that restarts in a loop. */
  async function beforeIdentify(closeSignal: AbortSignal): Promise<void> {
    const { remaining, reset_after, max_concurrency } = await retryUntilAborted(
      fetchSessionStartLimit,
      closeSignal,
      logConnectError,
    );
    await sleep(reserveIdentifySlot(options.shard.id, max_concurrency), undefined, { signal: closeSignal });
    if (remaining > IDENTIFY_THROTTLE_THRESHOLD) return;
    const waitMs = Math.ceil(reset_after / Math.max(remaining, 1));
    log.warn({ remaining, waitMs }, 'The daily Discord IDENTIFY limit is nearly exhausted; delaying the next one');
    await sleep(waitMs, undefined, { signal: closeSignal });
  }

  async function openGateway(): Promise<void> {
    await fetchSessionStartLimit();
    signal.throwIfAborted();
    let isOpen = false;
    let setupErrorMessage: string | undefined;
    const onFatal = (code: number) => {
      setupErrorMessage = SETUP_ERRORS_BY_CLOSE_CODE[code];
      if (isOpen) void reopenGateway(newGateway, code);
    };
    const newGateway = createGateway({ ...options, beforeIdentify, onFatal });
    gateway = newGateway;
    try {
      await newGateway.open();
      isOpen = true;
    } catch (error) {
      await newGateway.close();
      throw setupErrorMessage ? new SetupError(setupErrorMessage) : error;
    }
  }

  async function reopenGateway(closedGateway: Gateway, code: number): Promise<void> {
    log.error({ code, reason: GatewayCloseCodes[code] }, 'Discord closed the connection');
    await closedGateway.close();
    await retryUntilAborted(openGateway, signal, logConnectError).catch(() => {});
  }

  return {
    isConnected: () => gateway?.isConnected() ?? false,
    close: async () => gateway?.close(),
    open: () =>
      openGateway().catch((error) => {
        if (error instanceof SetupError) throw error;
        // The library's errors contain the request, which must not be logged.
        throw isCredentialError(error)
          ? new SetupError(INVALID_TOKEN_MESSAGE)
          : new Error(`Cannot connect to Discord. ${describeError(error)}`);
      }),
  };
}
