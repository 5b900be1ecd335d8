import type { VariableReader } from './variables.ts';

const DEFAULT_MODEL = 'claude-haiku-5-5';
/** The surcharge of Bedrock and Vertex for a regional endpoint. */
const REGIONAL_PRICE_FACTOR = 1.1;

/** Other programs use these variables too, so they are validated only if their provider is selected. */
function parseRegion(env: VariableReader, name: string, example: string, isSelected: boolean): string {
  const region = env.text(name)?.toLowerCase() ?? '';
  if (isSelected && !/^[a-z][a-z\d-]*$/.test(region)) env.addError(name, `must name a region, such as ${example}.`);
  return region;
}

function parseAnthropicAccess(env: VariableReader, isSelected: boolean) {
  const apiKey = env.secret('ANTHROPIC_API_KEY');
  const baseUrl = env.url('ANTHROPIC_BASE_URL') ?? 'https://api.anthropic.com';
  if (!apiKey || !isSelected) return null;
  if (/\/v1\/?$/.test(baseUrl)) env.addError('ANTHROPIC_BASE_URL', 'must not end in /v1. Remove that part.');
  return { provider: 'anthropic', apiKey, baseUrl } as const;
}

function parseBedrockAccess(env: VariableReader, isSelected: boolean) {
  const region = parseRegion(env, 'AWS_REGION', 'us-east-1', isSelected);
  const baseUrl = env.url('ANTHROPIC_BEDROCK_BASE_URL') ?? `https://bedrock-runtime.${region}.amazonaws.com`;
  const readCredential = isSelected ? env.secret : env.text;
  const apiKey = readCredential('AWS_BEARER_TOKEN_BEDROCK') ?? null;
  const awsAccessKey = readCredential('AWS_ACCESS_KEY_ID');
  const awsSecretKey = readCredential('AWS_SECRET_ACCESS_KEY');
  const awsSessionToken = readCredential('AWS_SESSION_TOKEN');
  if (!isSelected) return null;
  if (awsAccessKey && !awsSecretKey)
    env.addError('AWS_SECRET_ACCESS_KEY', 'is missing, and AWS_ACCESS_KEY_ID needs it.');
  if (awsSecretKey && !awsAccessKey)
    env.addError('AWS_ACCESS_KEY_ID', 'is missing, and AWS_SECRET_ACCESS_KEY needs it.');
  const keys = awsAccessKey && awsSecretKey ? { awsAccessKey, awsSecretKey, awsSessionToken } : null;
  return { provider: 'bedrock', region, baseUrl, apiKey, keys } as const;
}

function parseVertexAccess(env: VariableReader, isSelected: boolean) {
  const region = parseRegion(env, 'CLOUD_ML_REGION', 'global or europe-west1', isSelected);
  const baseUrl = env.url('ANTHROPIC_VERTEX_BASE_URL') ?? null;
  const projectId = env.text('ANTHROPIC_VERTEX_PROJECT_ID');
  const keyFile = env.text('GOOGLE_APPLICATION_CREDENTIALS');
  if (!isSelected) return null;
  if (!projectId)
    env.addError('ANTHROPIC_VERTEX_PROJECT_ID', 'is missing. Set it to the id of your Google Cloud project.');
  return { provider: 'vertex', region, baseUrl, projectId, keyFile } as const;
}

/** The provider's endpoint and credentials, or null if none are configured. */
export function parseClaudeAccess(env: VariableReader) {
  const provider = env.oneOf('NUDGE_PROVIDER', ['anthropic', 'bedrock', 'vertex']) ?? 'anthropic';
  const accessByProvider = {
    anthropic: parseAnthropicAccess(env, provider === 'anthropic'),
    bedrock: parseBedrockAccess(env, provider === 'bedrock'),
    vertex: parseVertexAccess(env, provider === 'vertex'),
  };
  return accessByProvider[provider];
}

export type ClaudeAccess = NonNullable<ReturnType<typeof parseClaudeAccess>>;

/** The prefix of a Bedrock model id limits routing. Requests made in the US or the EU stay there. */
export function resolveModelId(access: ClaudeAccess | null, name = DEFAULT_MODEL): string {
  if (access?.provider !== 'bedrock' || !name.startsWith('claude-')) return name;
  return `${/^(us-gov|us|eu)-/.exec(access.region)?.[1] ?? 'global'}.anthropic.${name}`;
}

export function getPriceFactor(access: ClaudeAccess | null, model: string): number {
  if (!access || access.provider === 'anthropic') return 1;
  const isGlobal = access.provider === 'vertex' ? access.region === 'global' : /(^|\/)global\./.test(model);
  return isGlobal ? 1 : REGIONAL_PRICE_FACTOR;
}

/** The API's limits are 10 MB, or 5 MB on Bedrock and Vertex, of base64, which is a third larger than the file. */
export const getMaxImageBytes = (access: ClaudeAccess | null) =>
  access?.provider === 'anthropic' ? 7_500_000 : 3_750_000;
