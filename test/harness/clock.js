/** Replaces this process's `Date`. The wall clock is then offset by `aheadMs` of the returned object, which is mutable. */
export function shiftClock(aheadMs = 0) {
  const clock = { aheadMs };
  const RealDate = Date;
  const now = () => RealDate.now() + clock.aheadMs;
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, args, self) => Reflect.construct(target, args.length > 0 ? args : [now()], self),
    get: (target, name) => (name === 'now' ? now : target[name]),
  });
  return clock;
}
