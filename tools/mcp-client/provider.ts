import type { Logger } from 'pino';
import type { Tool } from '../../src/agent/tool.ts';
import { awaitWithTimeout } from '../../src/lib/async.ts';
import { createDomainError } from '../../src/lib/errors.ts';
import type { McpToolProvider } from '../../src/turns/dependencies.ts';
import { type McpServerConfig, NO_TOOLS_MESSAGE } from './config.ts';
import { createMcpConnection, describeMcpError, type McpConnection } from './connection.ts';
import { createMcpTool } from './tool.ts';

export interface McpProviderOptions {
  /** The parent of the servers' working directories. */
  directory: string;
  log: Logger;
  /** How long after start-up `listTools` still waits for the servers. */
  startupTimeoutMs?: number;
  /** The delay before listing a server's tools again after a failure. */
  retryDelayMs?: number;
}

/** Lists a server's tools once and keeps them, even while it is down, because any change invalidates the prompt cache. */
function createToolCatalog(connection: McpConnection, { log, retryDelayMs = 30_000 }: McpProviderOptions) {
  const { name: server, tools: configuredTools } = connection.config;
  let tools: Tool[] = [];
  let nextAttemptAt = 0;
  return {
    connection,
    getTools: () => tools,
    async loadTools() {
      if (performance.now() < nextAttemptAt) return;
      nextAttemptAt = Number.POSITIVE_INFINITY;
      try {
        const definitions = new Map((await connection.listTools()).map((tool) => [tool.name, tool]));
        tools = Object.keys(configuredTools).flatMap((tool) => {
          const definition = definitions.get(tool);
          if (!definition) log.error({ server, tool }, 'An MCP server has no such tool. Run "nudge doctor"');
          return definition ? createMcpTool(connection, definition) : [];
        });
      } catch (error) {
        nextAttemptAt = performance.now() + retryDelayMs;
        if (connection.isClosed()) return;
        log.error({ server, cause: describeMcpError(error) }, 'An MCP server gave no tools. Run "nudge doctor"');
      }
    },
  };
}

/** Starts the servers in the background. */
export function startMcpServers(configs: McpServerConfig[], options: McpProviderOptions): McpToolProvider {
  const { directory, log, startupTimeoutMs = 10_000 } = options;
  const catalogs = configs.flatMap((config) => {
    if (Object.keys(config.tools).length > 0) return createToolCatalog(createMcpConnection(config, directory), options);
    log.error({ server: config.name }, `An MCP server ${NO_TOOLS_MESSAGE}`);
    return [];
  });
  const loadAllTools = () => Promise.all(catalogs.map(({ loadTools }) => loadTools()));
  const startup = awaitWithTimeout(startupTimeoutMs, loadAllTools());

  return {
    async listTools() {
      await startup;
      void loadAllTools();
      return catalogs.flatMap(({ getTools }) => getTools());
    },
    async callTool({ server, tool, input }, signal) {
      const connection = catalogs.find((catalog) => catalog.connection.config.name === server)?.connection;
      if (connection && Object.hasOwn(connection.config.tools, tool)) return connection.callTool(tool, input, signal);
      return { kind: 'not_run', cause: createDomainError('mcp_tool_removed') };
    },
    close: async () => void (await Promise.all(catalogs.map(({ connection }) => connection.close()))),
  };
}
