import {
  type Compilable,
  type CompiledQuery,
  type KyselyPlugin,
  OperationNodeTransformer,
  type QueryResult,
  type RawBuilder,
  sql,
  ValueNode,
} from 'kysely';
import { isPostgres, toStorableValue } from './dialect.ts';
import type { Db } from './schema.ts';

/** One SQL expression for each parameter of a compiled query. It stands for the value that each call binds. */
export type Placeholders<Parameters> = { [Name in keyof Parameters]: RawBuilder<Exclude<Parameters[Name], undefined>> };

class Placeholder {
  readonly name: string;
  constructor(name: string) {
    this.name = name;
  }
}

/** Writes constants as literals. SQLite compiles a statement again at each execution if a parameter decides whether a partial index applies. */
class ConstantInliner extends OperationNodeTransformer {
  protected override transformValue(node: ValueNode) {
    return node.value instanceof Placeholder ? node : ValueNode.createImmediate(node.value);
  }
}

const INLINE_CONSTANTS: KyselyPlugin = {
  transformQuery: ({ node }) => new ConstantInliner().transformNode(node),
  transformResult: async ({ result }) => result,
};

/** A list is one parameter, so that the SQL does not depend on its length: an array, or JSON text on SQLite. */
function toParameter(db: Db, value: unknown) {
  if (!Array.isArray(value)) return toStorableValue(value);
  const items = value.map(toStorableValue);
  return isPostgres(db) ? items : JSON.stringify(items);
}

/**
 * Defines a query that is compiled on first use and then reused, because building and compiling a query costs more
 * than running it. `buildQuery` runs once for each combination of the dialect, `db.isTransaction` and the names of the
 * parameters that are not undefined, and must depend on nothing else.
 */
export function defineQuery<Parameters extends object, Row>(
  buildQuery: (db: Db, placeholders: Placeholders<Parameters>) => Compilable<Row>,
): (db: Db, parameters: Parameters) => Promise<QueryResult<Row>> {
  const compiledQueries = new Map<string, CompiledQuery<Row>>();
  return (db, parameters) => {
    const values = parameters as Record<string, unknown>;
    const names = Object.keys(values).filter((name) => values[name] !== undefined);
    const query = compiledQueries.getOrInsertComputed(`${isPostgres(db)} ${db.isTransaction} ${names}`, () => {
      const placeholders = Object.fromEntries(names.map((name) => [name, sql.val(new Placeholder(name))]));
      return buildQuery(db.withPlugin(INLINE_CONSTANTS), placeholders as Placeholders<Parameters>).compile();
    });
    return db.executeQuery<Row>({
      ...query,
      parameters: query.parameters.map((value) =>
        value instanceof Placeholder ? toParameter(db, values[value.name]) : value,
      ),
    });
  };
}

/** True if `column` equals an item of the parameter `list`, which may be empty. */
export const isInList = (
  db: Db,
  column: string | RawBuilder<unknown>,
  list: RawBuilder<readonly (string | number)[]>,
) => {
  const value = typeof column === 'string' ? sql.ref(column) : column;
  return isPostgres(db)
    ? sql<boolean>`${value} = any(${list})`
    : sql<boolean>`${value} in (select value from json_each(${list}))`;
};

/** The first row of `result`, for a query that always returns one. */
export function getOnlyRow<Row>({ rows: [row] }: QueryResult<Row>): Row {
  if (row === undefined) throw new Error('Expected the query to return 1 row, got 0');
  return row;
}
