import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { SetupError } from '../../src/lib/errors.ts';

export type Routes = Map<string, RequestListener>;

/** Responds with the result of each check: status 200 if all pass, otherwise 503. */
export function createProbeRoute(checks: () => Promise<Record<string, boolean>>): RequestListener {
  return async (_, response) => {
    const results = await checks();
    const status = Object.values(results).every(Boolean) ? 200 : 503;
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(results));
  };
}

export async function startHttpServer({ host, port }: { host: string; port: number }, routes: Routes) {
  const server = createServer((request, response) => {
    const route = routes.get(request.url?.split('?')[0] ?? '');
    if (route) route(request, response);
    else response.writeHead(404).end();
  });
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new SetupError(
      `NUDGE_HTTP: cannot listen on ${host}:${port} (${(error as NodeJS.ErrnoException).code}). Choose another address.`,
    );
  }
  return server;
}
