import { join } from 'node:path';
import envPaths from 'env-paths';
import type { Logger } from 'pino';
import { openDatabase } from '../../db/connection/open.ts';
import { redactDatabasePathOrUrl } from '../../db/connection/path-or-url.ts';
import type { Db } from '../../db/schema.ts';
import type { ModelClient } from '../../src/agent/model.ts';
import type { Adapter } from '../../src/chat/adapter.ts';
import type { MetricsRecorder } from '../../src/delivery/metrics.ts';
import { startEngine } from '../../src/engine.ts';
import { SetupError } from '../../src/lib/errors.ts';
import type { McpToolProvider } from '../../src/turns/dependencies.ts';
import { tools } from '../../tools/index.ts';
import type { Config } from '../config/config.ts';
import { createClaudeClient } from './claude-client.ts';

export const getMcpServerDirectory = () => join(envPaths('nudge', { suffix: '' }).cache, 'mcp');

/** An invalid file is reported even without Claude, when its servers would not be started. */
async function startMcpProvider({ mcp, claude }: Config, log: Logger): Promise<McpToolProvider | undefined> {
  if (!mcp) return undefined;
  const servers = (await import('../../tools/mcp-client/config.ts')).readMcpConfig(mcp);
  if (!claude) return undefined;
  return (await import('../../tools/mcp-client/provider.ts')).startMcpServers(servers, {
    directory: getMcpServerDirectory(),
    log,
  });
}

export async function openConfiguredDatabase({ database: pathOrUrl }: Config): Promise<Db> {
  try {
    return await openDatabase(pathOrUrl);
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    throw new SetupError(
      `The database ${redactDatabasePathOrUrl(pathOrUrl)} cannot be used: ${cause}. NUDGE_DATABASE can name another.`,
    );
  }
}

/** The client is imported on first use. */
export function createLazyClaude(access: NonNullable<Config['claude']>) {
  let client: Promise<ModelClient> | undefined;
  return { client: () => (client ??= createClaudeClient(access)), settings: access.settings };
}

export async function startConfiguredEngine(
  config: Config,
  db: Db,
  adapters: Adapter[],
  log: Logger,
  metrics?: MetricsRecorder,
) {
  const claude = config.claude && createLazyClaude(config.claude);
  // For Bedrock and Vertex, a missing package or key file fails start-up. Creating the Anthropic client cannot fail.
  if (config.claude?.provider !== 'anthropic') await claude?.client();
  const outside = await startMcpProvider(config, log);
  return startEngine({
    db,
    adapters,
    tools,
    mcpProvider: outside,
    claude,
    settings: config.settings,
    now: Date.now,
    log,
    metrics,
  });
}
