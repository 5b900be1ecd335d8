import { homedir } from 'node:os';
import { join } from 'node:path';
import envPaths from 'env-paths';
import { validateDatabasePathOrUrl } from '../../db/connection/path-or-url.ts';
import { SetupError } from '../../src/lib/errors.ts';
import { normalizeZoneId } from '../../src/time/zones.ts';
import { getMaxImageBytes, getPriceFactor, parseClaudeAccess, resolveModelId } from './claude.ts';
import { readEnvFile } from './env-file.ts';
import { createVariableReader, type Environment, type VariableReader } from './variables.ts';

const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max', 'none'] as const;
/** No shell processes .env, so a leading ~ is not expanded. */
const HOME_PREFIX = /^~(?=[/\\])/;
const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const;

/** The environment overrides `.env`. `process.env` is not modified, so no library or child process sees the file. */
export function readEnvironment(): Environment {
  const nonEmptyEntries = Object.entries(process.env).filter(([, value]) => value !== '');
  return { ...readEnvFile(), ...Object.fromEntries(nonEmptyEntries) };
}

function parseSlackConfig(env: VariableReader, hasHttp: boolean) {
  const botToken = env.secret('SLACK_BOT_TOKEN');
  const appToken = env.secret('SLACK_APP_TOKEN');
  const signingSecret = env.secret('SLACK_SIGNING_SECRET');
  const apiUrl = env.url('SLACK_API_URL');
  const botTokenAdvice = 'Copy the Bot User OAuth Token (xoxb-…) from "OAuth & Permissions" in your Slack app.';
  const appTokenAdvice =
    'Generate an app-level token (xapp-…) with connections:write under "Basic Information" in your Slack app.';
  if (!botToken) {
    if (appToken || signingSecret)
      env.addError('SLACK_BOT_TOKEN', `is missing, though other Slack settings are given. ${botTokenAdvice}`);
    return null;
  }
  if (/^(xapp|xoxp)-/.test(botToken)) env.addError('SLACK_BOT_TOKEN', `is another kind of token. ${botTokenAdvice}`);
  if (appToken?.startsWith('xox')) env.addError('SLACK_APP_TOKEN', `is another kind of token. ${appTokenAdvice}`);
  if (appToken) return { botToken, apiUrl, events: { appToken } };
  if (!signingSecret)
    env.addError('SLACK_APP_TOKEN', `is missing. ${appTokenAdvice} For HTTP mode, set SLACK_SIGNING_SECRET instead.`);
  else if (!hasHttp)
    env.addError(
      'NUDGE_HTTP',
      'is missing, and SLACK_SIGNING_SECRET needs it. Set it to host:port, such as 127.0.0.1:3000.',
    );
  return { botToken, apiUrl, events: { signingSecret: signingSecret ?? '' } };
}

function parseDiscordConfig(env: VariableReader) {
  const token = env.secret('DISCORD_TOKEN');
  const listed = env.list('DISCORD_GUILDS');
  const guilds = listed?.includes('*') ? ('*' as const) : listed;
  if (guilds !== '*' && guilds && !/^\d+(,\d+)*$/.test(guilds.join())) {
    env.addError(
      'DISCORD_GUILDS',
      'must be server ids, separated by commas, or *. Unset it to have the ids listed at start-up.',
    );
  }
  if (!token && guilds) {
    env.addError(
      'DISCORD_TOKEN',
      'is missing, though DISCORD_GUILDS is given. Copy it from "Bot" in the Discord Developer Portal.',
    );
  }
  const apiUrl = env.url('DISCORD_API_URL');
  const messageContent = env.oneOf('DISCORD_MESSAGE_CONTENT', ['true', 'false']) === 'true';
  const shards = env.shards('DISCORD_SHARDS');
  return token ? { token, guilds, apiUrl, messageContent, shards } : null;
}

export function parseClaudeConfig(env: VariableReader) {
  const access = parseClaudeAccess(env);
  const name = resolveModelId(access, env.text('NUDGE_MODEL'));
  const effort = env.oneOf('NUDGE_EFFORT', EFFORTS) ?? (name.includes('haiku-4-5') ? 'none' : 'low');
  const settings = {
    name,
    priceFactor: getPriceFactor(access, name),
    effort: effort === 'none' ? null : effort,
    dailyBudgetUsd: env.number('NUDGE_DAILY_BUDGET_USD', 0) ?? 5,
    userBudgetUsd: env.number('NUDGE_PERSON_BUDGET_USD', 0) ?? 1,
    webSearch: env.oneOf('NUDGE_WEB_SEARCH', ['true', 'false']) === 'true',
  };
  if (settings.webSearch && access?.provider === 'bedrock')
    env.addError('NUDGE_WEB_SEARCH', 'cannot be true with Bedrock, which has no web search. Unset it.');
  return access && { ...access, settings };
}

function parseDatabaseConfig(env: VariableReader) {
  const pathOrUrl = env.text('NUDGE_DATABASE') ?? join(envPaths('nudge', { suffix: '' }).data, 'nudge.db');
  const error = validateDatabasePathOrUrl(pathOrUrl);
  if (error) env.addError('NUDGE_DATABASE', error);
  return pathOrUrl.replace(HOME_PREFIX, homedir);
}

function parseConfig(env: VariableReader) {
  const http = env.address('NUDGE_HTTP');
  const claude = parseClaudeConfig(env);
  return {
    database: parseDatabaseConfig(env),
    http,
    logLevel: env.oneOf('NUDGE_LOG_LEVEL', LOG_LEVELS),
    claude,
    mcp: env.text('NUDGE_MCP_CONFIG')?.replace(HOME_PREFIX, homedir),
    slack: parseSlackConfig(env, env.text('NUDGE_HTTP') !== undefined),
    discord: parseDiscordConfig(env),
    settings: {
      defaultZone: env.zone('NUDGE_TIME_ZONE'),
      allowedUserIds: env.ids('NUDGE_PEOPLE'),
      allowedChannelIds: env.ids('NUDGE_CHANNELS'),
      operators: env.ids('NUDGE_OPERATORS') ?? [],
      groupPings: env.oneOf('NUDGE_GROUP_PINGS', ['true', 'false']) === 'true',
      messagesPerMinute: env.number('NUDGE_MESSAGES_PER_MINUTE', 1) ?? 60,
      maxImageBytes: getMaxImageBytes(claude),
      historyDays: env.number('NUDGE_HISTORY_DAYS', 1) ?? 30,
      turnTimeoutMs: 60_000,
    },
  };
}

/** Throws one `SetupError` that names every invalid variable, each with its fix. */
export function parseVariables<Value>(environment: Environment, read: (env: VariableReader) => Value): Value {
  const env = createVariableReader(environment);
  const value = read(env);
  if (env.errors.length > 0) throw new SetupError(env.errors.join('\n'));
  return value;
}

export const readConfig = (environment = readEnvironment()) => parseVariables(environment, parseConfig);

export const getHostZone = () => normalizeZoneId(Intl.DateTimeFormat().resolvedOptions().timeZone ?? '') ?? 'UTC';

/** For commands that need no other setting, and so must work while another is invalid. */
export const readLocalZone = () =>
  parseVariables(readEnvironment(), (env) => env.zone('NUDGE_TIME_ZONE')) ?? getHostZone();

/** Every variable that Nudge reads. */
export function listVariableNames(): string[] {
  const env = createVariableReader({});
  parseConfig(env);
  return [...env.names];
}

export type Config = ReturnType<typeof readConfig>;
