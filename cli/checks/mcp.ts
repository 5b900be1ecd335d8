import { SetupError } from '../../src/lib/errors.ts';
import { type McpServerConfig, NO_TOOLS_MESSAGE, readMcpConfig } from '../../tools/mcp-client/config.ts';
import { createMcpConnection, describeMcpError } from '../../tools/mcp-client/connection.ts';
import { type CheckResult, createFailure, createSuccess, createWarning } from '../console/output.ts';
import { getMcpServerDirectory } from '../wiring/engine.ts';

function checkToolList({ name, tools }: McpServerConfig, available: string[]): CheckResult {
  const configured = Object.keys(tools);
  const missing = configured.filter((tool) => !available.includes(tool));
  const availableText = `It has: ${available.join(', ') || 'none'}.`;
  if (configured.length === 0) return createWarning(`${name} ${NO_TOOLS_MESSAGE}. ${availableText}`);
  if (missing.length > 0) return createFailure(`${name} has no tool ${missing.join(' or ')}. ${availableText}`);
  return createSuccess(`${name} offers ${configured.map((tool) => `${tool} (${tools[tool]})`).join(', ')}.`);
}

async function checkServer(config: McpServerConfig): Promise<CheckResult> {
  const server = createMcpConnection(config, getMcpServerDirectory());
  try {
    return checkToolList(
      config,
      (await server.listTools()).map(({ name }) => name),
    );
  } catch (error) {
    const fix = config.url
      ? 'Check its "url", "type" and "headers".'
      : 'Check its "command", "args" and "env". A relative path needs a "cwd".';
    const standardError = server.getStderrTail();
    return createFailure(
      `${config.name}: ${describeMcpError(error)}. ${fix}${standardError && ` It last wrote:\n${standardError}`}`,
    );
  } finally {
    await server.close();
  }
}

/** Starts each server and lists its tools, without calling any. */
export async function checkMcp(path: string): Promise<CheckResult[]> {
  try {
    const results = await Promise.all(readMcpConfig(path).map(checkServer));
    return results.length > 0 ? results : [createWarning(`${path} has no server that is enabled.`)];
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    return error.message.split('\n').map(createFailure);
  }
}
