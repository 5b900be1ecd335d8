import { execFile, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** Debian does not put the server's programs on PATH. */
const DEBIAN_POSTGRES_DIRECTORY = '/usr/lib/postgresql';

function findProgram(program: string) {
  const [latestVersion] = existsSync(DEBIAN_POSTGRES_DIRECTORY)
    ? readdirSync(DEBIAN_POSTGRES_DIRECTORY).sort((a, b) => Number(b) - Number(a))
    : [];
  return latestVersion ? join(DEBIAN_POSTGRES_DIRECTORY, latestVersion, 'bin', program) : program;
}

export async function findFreePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Starts a PostgreSQL server on loopback, in a temporary directory. Rejects if PostgreSQL is not installed. */
export async function startPostgresCluster(settings: Record<string, string> = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'nudge-postgres-'));
  const [dataDirectory, port] = [join(directory, 'data'), await findFreePort()];
  // PostgreSQL will not run as root.
  const runAsUser = process.getuid?.() === 0 ? ['runuser', '-u', 'postgres', '--'] : [];
  if (runAsUser.length > 0) chmodSync(directory, 0o1777);
  function buildCommand(program: string, ...args: string[]) {
    const [file, ...rest] = [...runAsUser, findProgram(program), '-D', dataDirectory, ...args];
    return [file, rest, { cwd: directory }] as const;
  }
  const runProgram = (...args: Parameters<typeof buildCommand>) => promisify(execFile)(...buildCommand(...args));

  const serverSettings = { listen_addresses: '127.0.0.1', port, unix_socket_directories: directory, ...settings };
  const options = Object.entries(serverSettings).map(([name, value]) => `-c ${name}=${value}`);
  const start = () => runProgram('pg_ctl', 'start', '-l', join(directory, 'postgres.log'), '-o', options.join(' '));
  /** `immediate` is a crash: the next start recovers from the log. */
  const stop = (mode: 'fast' | 'immediate') => runProgram('pg_ctl', 'stop', '-m', mode);

  await runProgram('initdb', '--username=nudge', '--auth=trust', '--encoding=UTF8', '--no-locale', '--no-sync');
  await start();
  return {
    url: `postgres://nudge@127.0.0.1:${port}/postgres`,
    directory,
    start,
    stop,
    /** For a process that is exiting: stops the server if it is running, and leaves its files. */
    abandon: () => void spawnSync(...buildCommand('pg_ctl', 'stop', '-m', 'immediate')),
    async remove() {
      await stop('immediate');
      rmSync(directory, { recursive: true });
    },
  };
}
