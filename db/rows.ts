import { ExpressionWrapper, PrimitiveValueListNode, type SelectQueryBuilder, sql, ValuesNode } from 'kysely';

/** SQLite accepts 32,766 parameters in one statement, and PostgreSQL twice as many. */
const MAX_ROWS_PER_STATEMENT = 500;

/** Splits `rows` into chunks that fit in one statement. An empty array gives no chunk. */
export const chunkRows = <Item>(rows: Item[], chunkSize = MAX_ROWS_PER_STATEMENT) =>
  Array.from({ length: Math.ceil(rows.length / chunkSize) }, (_, index) =>
    rows.slice(index * chunkSize, (index + 1) * chunkSize),
  );

/** Counts the rows of `query`, which must not have a select list yet. */
export async function countRows<Tables, Table extends keyof Tables>(
  query: SelectQueryBuilder<Tables, Table, object>,
): Promise<number> {
  const countQuery = query.select(sql`count(*)`.as('count')).$castTo<{ count: number }>();
  return (await countQuery.executeTakeFirstOrThrow()).count;
}

/** A VALUES list. Both databases name its columns `column1`, `column2` and so on, and PostgreSQL types each as text. */
export function buildValuesList(rows: unknown[][]) {
  const list = ValuesNode.create(rows.map((row) => PrimitiveValueListNode.create(row)));
  return sql`(${new ExpressionWrapper(list)})`;
}
