import { findZoneByName } from '../../src/time/zones.ts';

export type Environment = Record<string, string | undefined>;

export const splitList = (list: string) => list.split(/[\s,;]+/).filter(Boolean);

/** A Discord token is often pasted with the "Bot" scheme of its Authorization header. */
export const isToken = (value: string) => /^(Bot +)?[!-~]+$/i.test(value) && !/["'`<>]/.test(value);

function parseShards(value: string) {
  const [, listed = '', total] = /^([\d\s,;]+)\/\s*(\d{1,5})$/.exec(value) ?? [];
  const ids = [...new Set(splitList(listed).map(Number))];
  const count = Number(total);
  return ids.length > 0 && ids.every((id) => id < count) ? { ids, count } : null;
}

/** Reads variables by type. An empty variable is unset, and an invalid one is added to `errors` with its fix. */
export function createVariableReader(environment: Environment) {
  const errors: string[] = [];
  const addError = (name: string, problem: string) => void errors.push(`${name} ${problem}`);
  const names = new Set<string>();

  function text(name: string) {
    names.add(name);
    return environment[name]?.trim() || undefined;
  }

  function secret(name: string) {
    const value = text(name);
    if (value && !isToken(value))
      addError(name, 'holds a space, a quotation mark or another character that no token has. Copy it again.');
    return value;
  }

  function parseVariable<Value>(name: string, parse: (value: string) => Value | null | undefined, expected: string) {
    const value = text(name);
    return value === undefined ? undefined : (parse(value) ?? addError(name, `must be ${expected}.`));
  }

  return {
    errors,
    addError,
    text,
    names,
    secret,
    list: (name: string) => parseVariable(name, splitList, 'a list') ?? null,
    ids: (name: string) =>
      parseVariable(
        name,
        (value) => (/^[A-Z\d]+(,[A-Z\d]+)*$/.test(splitList(value).join()) ? splitList(value) : null),
        'Slack or Discord ids, not names, separated by commas, such as U012AB3CD,123456789012345678',
      ) ?? null,
    zone: (name: string) => parseVariable(name, findZoneByName, 'an IANA time zone, such as Europe/Berlin') ?? null,
    url: (name: string) =>
      parseVariable(
        name,
        (value) => (/^https?:\/\//i.test(value) && URL.canParse(value) ? value : null),
        'a URL that starts with https:// or http://',
      ),
    number: (name: string, minimum: number) =>
      parseVariable(
        name,
        (value) => (/^\d*\.?\d+$/.test(value) && Number(value) >= minimum ? Number(value) : null),
        `a plain number, ${minimum} or more, such as 5`,
      ),
    oneOf: <Choice extends string>(name: string, choices: readonly Choice[]) =>
      parseVariable(
        name,
        (value) => choices.find((choice) => choice === value.toLowerCase()),
        `one of ${choices.join(', ')}`,
      ),
    shards: (name: string) =>
      parseVariable(
        name,
        parseShards,
        'shard ids, a slash and the total, such as 0,1/4. Ids run from 0 to one below the total',
      ),
    address: (name: string) =>
      parseVariable(
        name,
        (value) => {
          const [, host, port] = /^\[?([^\s/[\]]+?)\]?:(\d+)$/.exec(value) ?? [];
          return host && Number(port) <= 65_535 ? { host, port: Number(port) } : null;
        },
        'host:port, such as 127.0.0.1:3000',
      ),
  };
}

export type VariableReader = ReturnType<typeof createVariableReader>;
