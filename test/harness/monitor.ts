import { startLoopbackServer } from '../fakes/loopback-server.ts';

/** Parses the Prometheus text format into a map from series name to value. */
export const parseMetrics = (text: string): Record<string, number> =>
  Object.fromEntries([...text.matchAll(/^(\w.*) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]));

/** Picks a free address for NUDGE_HTTP, and returns a client for its health and metrics endpoints. */
export async function createMonitorClient() {
  const { url, close } = await startLoopbackServer(() => {});
  await close();
  return {
    url,
    env: { NUDGE_HTTP: new URL(url).host },
    async probe(path: string) {
      const response = await fetch(url + path);
      return { status: response.status, ...((await response.json()) as object) };
    },
    scrapeMetrics: async () => parseMetrics(await (await fetch(`${url}/metrics`)).text()),
  };
}
