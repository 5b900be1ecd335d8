import { z } from 'zod';

export interface JsonCodec<Value> {
  /** Writes only the keys that the schema declares, in its order. */
  encode(value: Value): string;
  decode(json: string): Value;
  /** Returns undefined where `decode` throws. */
  tryDecode(json: string): Value | undefined;
}

/** A column holds an invalid value. The message names the column and the paths, never the stored values. */
export class StoredValueError extends Error {}

/**
 * Converts between the text of the JSON column `columnName` and its typed value. Both directions validate, so a row
 * that could not be read back is never written.
 */
export function createJsonCodec<Value>(columnName: string, schema: z.ZodType<Value>): JsonCodec<Value> {
  function validate(value: unknown): Value {
    const result = schema.safeParse(value);
    if (result.success) return result.data;
    const issues = result.error.issues.map(({ code, path }) => `${code} at "${z.core.toDotPath(path)}"`);
    throw new StoredValueError(`${columnName} does not match its schema: ${issues.join(', ')}`);
  }
  function parseJson(json: string): unknown {
    try {
      return JSON.parse(json);
    } catch {
      // The message of the SyntaxError quotes `json`.
      throw new StoredValueError(`${columnName} is not valid JSON`);
    }
  }
  const decode = (json: string) => validate(parseJson(json));
  function tryDecode(json: string): Value | undefined {
    try {
      return decode(json);
    } catch {
      return undefined;
    }
  }
  return { encode: (value) => JSON.stringify(validate(value)), decode, tryDecode };
}
