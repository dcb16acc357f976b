import { toJsonSchema } from "@valibot/to-json-schema";
import { AgenthoodSuiteSchema } from "../suites/formats/strict.ts";
import { ConfigSchema } from "./config.ts";

/** The JSON Schemas for editors, by file name, made from the validators themselves. */
export function jsonSchemas(): Record<string, string> {
  const schemas = { "suite.json": AgenthoodSuiteSchema, "config.json": ConfigSchema };
  return Object.fromEntries(
    Object.entries(schemas).map(([name, schema]) => [
      name,
      `${JSON.stringify(toJsonSchema(schema, { typeMode: "input" }), null, 2)}\n`,
    ]),
  );
}
