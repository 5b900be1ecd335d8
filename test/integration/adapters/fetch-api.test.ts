import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { fetchApi } from '../../../adapters/fetch-api.ts';
import { startLoopbackServer } from '../../fakes/loopback-server.ts';

const POST = { method: 'POST', body: 'hello' };

test('a redirect is followed with the same body, unless it is manual', async () => {
  const { url, close } = await startLoopbackServer((request, body, response) =>
    request.url === '/old' ? response.writeHead(307, { location: '/new' }).end() : response.end(body),
  );
  onTestFinished(close);
  expect(await (await fetchApi(`${url}/old`, POST)).text()).toBe('hello');
  expect((await fetchApi(`${url}/old`, { ...POST, redirect: 'manual' })).status).toBe(307);
});

test('cancelling an unread body closes the connection', async () => {
  let closed: Promise<unknown>;
  const { url, close } = await startLoopbackServer((_request, _body, response) => {
    closed = once(response, 'close');
    response.write('partial');
  });
  onTestFinished(close);
  await (await fetchApi(url, POST)).body.cancel();
  await expect(closed).resolves.toEqual([]);
});
