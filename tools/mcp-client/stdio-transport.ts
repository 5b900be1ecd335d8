import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { awaitWithTimeout } from '../../src/lib/async.ts';
import type { McpServerConfig } from './config.ts';

const KILL_DELAY_MS = 500;
const STDERR_TAIL_LENGTH = 500;

function sendSignal(pid: number, name: NodeJS.Signals) {
  try {
    process.kill(pid, name);
  } catch {
    // The process has already exited.
  }
}

/**
 * The child process of a stdio server. The library passes it HOME, LOGNAME, PATH, SHELL, TERM and USER, plus the
 * configured `env`. It gets its own working directory, because many servers load any `.env` that they find there.
 */
export class ServerProcessTransport extends StdioClientTransport {
  /** May contain secrets. */
  stderrTail = '';
  #termination: Promise<void> | undefined;

  constructor({ name, command = '', args, env, cwd }: McpServerConfig, parentDirectory: string) {
    const directory = join(parentDirectory, `server-${encodeURIComponent(name)}`);
    if (!cwd) mkdirSync(directory, { recursive: true, mode: 0o700 });
    super({ command, args, env, cwd: cwd ?? directory, stderr: 'pipe' });
    this.stderr?.on('data', (chunk) => {
      this.stderrTail = (this.stderrTail + chunk).slice(-STDERR_TAIL_LENGTH);
    });
  }

  /** The library would wait four seconds for a stuck process, and Nudge may have exited by then. */
  async #terminate() {
    const { pid } = this;
    const closed = super.close().then(() => true);
    if (!pid) return;
    const kill = () => sendSignal(pid, 'SIGKILL');
    process.once('exit', kill);
    sendSignal(pid, 'SIGTERM');
    if (!(await awaitWithTimeout(KILL_DELAY_MS, closed))) kill();
    process.off('exit', kill);
  }

  override close(): Promise<void> {
    this.#termination ??= this.#terminate();
    return this.#termination;
  }
}
