// A short notation for JSON Schema.
//   "string", "integer", "number", "boolean", "object", "time", "any"
//   "low|normal"        one of these strings
//   "Key"               a schema that is defined by name
//   "Key[]", "time?"    a list; or null
//   "number # Dollars"  with a description
//   [shape]             a list of the shape
//   {id: shape, "note?": shape}   an object; a name that ends in ? may be absent

export type JsonSchema = Record<string, unknown>;
export type Members = { [name: string]: Shape };
export type Shape = string | [Shape] | Members | Written;

/** JSON Schema as it is. */
class Written {
  constructor(readonly schema: JsonSchema) {}
}

export const named: Record<string, JsonSchema> = {};

export function define(shapes: Members): void {
  for (const [name, shape] of Object.entries(shapes)) {
    if (name in named) throw new Error(`${name} is defined twice`);
    named[name] = schemaOf(shape);
  }
}

export const anyOf = (...shapes: Shape[]) => new Written({ anyOf: shapes.map(schemaOf) });
export const orNull = (shape: Shape) => new Written(nullable(schemaOf(shape)));
export const mapOf = (shape: Shape) => open({}, shape);
/** An object that also has members that are not listed. */
export const open = (members: Members, others: Shape = "any") =>
  new Written({ ...schemaOf(members), additionalProperties: schemaOf(others) });

/** The same members, of which any may be absent. */
export function optional(members: Members): Members {
  return Object.fromEntries(
    Object.entries(members).map(([name, shape]) => [`${name.replace("?", "")}?`, shape]),
  );
}

export function schemaOf(shape: Shape): JsonSchema {
  if (shape instanceof Written) return shape.schema;
  if (Array.isArray(shape)) return { type: "array", items: schemaOf(shape[0]) };
  if (typeof shape === "string") {
    const [type, description] = shape.split(" # ");
    return { ...schemaOfType(type), ...(description && { description }) };
  }
  // A later member replaces an earlier one of its name, with or without the ?.
  const members = new Map(
    Object.entries(shape).map(([name, member]) => [name.replace("?", ""), { name, member }]),
  );
  const required = [...members].filter(([bare, { name }]) => bare === name).map(([bare]) => bare);
  const properties = [...members].map(([bare, { member }]) => [bare, schemaOf(member)]);
  return {
    type: "object",
    properties: Object.fromEntries(properties),
    ...(required.length > 0 && { required }),
  };
}

function schemaOfType(type: string): JsonSchema {
  if (type.endsWith("?")) return nullable(schemaOfType(type.slice(0, -1)));
  if (type.endsWith("[]")) return { type: "array", items: schemaOfType(type.slice(0, -2)) };
  if (type.includes("|")) return { type: "string", enum: type.split("|") };
  if (/^[A-Z]/.test(type)) return { $ref: `#/components/schemas/${type}` };
  if (type === "time") return { type: "string", format: "date-time" };
  if (type === "any") return {};
  if (["string", "integer", "number", "boolean", "object"].includes(type)) return { type };
  throw new Error(`${type} is not a type`);
}

function nullable(schema: JsonSchema): JsonSchema {
  if (typeof schema.type !== "string") return { anyOf: [schema, { type: "null" }] };
  const choices = Array.isArray(schema.enum) && { enum: [...schema.enum, null] };
  return { ...schema, type: [schema.type, "null"], ...choices };
}
