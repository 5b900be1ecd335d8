import { type AttemptDependencies, attemptDelivery, type ClaimedDelivery, type PlatformSender } from './attempt.ts';
import { buildUnstartedAttempt, type FinishedAttempt } from './attempt-results.ts';

/**
 * A claim whose send has not begun by then is released. It is rendered from rows that were read when it was claimed,
 * and after a crash it would count as possibly posted.
 */
const CLAIM_TIMEOUT_MS = 100;
/** A send that succeeds within this time shows that a claim queued behind it would start before its timeout. */
const MAX_FAST_SEND_MS = CLAIM_TIMEOUT_MS / 2;
/** Until a send has shown otherwise, the platform is assumed to be fast enough for this many queued claims. */
const INITIAL_PREFETCH_COUNT = 32;
const MAX_PREFETCH_COUNT = 1000;

/**
 * Starts the sends of one platform's claimed deliveries as its capacity allows, and passes each result to `onFinished`.
 * While sends are fast, it takes more claims than can start at once, so that more of them share a transaction.
 */
export function createSendQueue(
  dependencies: AttemptDependencies,
  sender: PlatformSender,
  onFinished: (attempt: FinishedAttempt) => void,
) {
  const queuedClaims: ClaimedDelivery[] = [];
  /** How many claims may be queued. Each fast send adds one, so it doubles with each full batch. */
  let prefetchCount = INITIAL_PREFETCH_COUNT;
  let expiresAt = 0;
  let expiryTimer: NodeJS.Timeout | undefined;

  function releaseClaims() {
    if (queuedClaims.length > 0) prefetchCount = 0;
    for (const { delivery } of queuedClaims.splice(0)) onFinished(buildUnstartedAttempt(delivery));
  }

  async function sendClaim(claim: ClaimedDelivery) {
    const startedAt = performance.now();
    const attempt = await attemptDelivery(dependencies, sender, claim);
    const finishedAt = performance.now();
    const wasFast = attempt.result.outcome === 'sent' && finishedAt - startedAt <= MAX_FAST_SEND_MS;
    prefetchCount = wasFast ? Math.min(prefetchCount + 1, MAX_PREFETCH_COUNT) : 0;
    onFinished(attempt);
    // Sends that resolve without I/O never let `expiryTimer` fire.
    if (finishedAt > expiresAt) releaseClaims();
    startSends();
  }

  function startSends() {
    const capacity = sender.rateLimiter.getAvailableCapacity();
    for (const claim of queuedClaims.splice(0, capacity)) void sendClaim(claim);
  }

  return {
    /** How many claims `addClaims` can take now. It is 0 while any are queued, which the rate limiter cannot count. */
    getClaimLimit(): number {
      const capacity = sender.rateLimiter.getAvailableCapacity();
      return capacity > 0 && queuedClaims.length === 0 ? capacity + prefetchCount : 0;
    },

    addClaims(claims: ClaimedDelivery[]) {
      if (claims.length === 0) return;
      queuedClaims.push(...claims);
      expiresAt = performance.now() + CLAIM_TIMEOUT_MS;
      startSends();
      clearTimeout(expiryTimer);
      if (queuedClaims.length > 0) expiryTimer = setTimeout(releaseClaims, CLAIM_TIMEOUT_MS).unref();
    },

    /** Ends the claims whose sends have not begun. */
    releaseClaims,
  };
}
