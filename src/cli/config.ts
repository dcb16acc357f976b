import * as v from "valibot";
import { ProviderSchema } from "../agents/choice.ts";
import { at } from "../support/errors.ts";
import { statOf } from "../support/files.ts";
import { readJson } from "../support/json.ts";
import { displayPath } from "../support/paths.ts";
import type { Secrets } from "../support/secrets.ts";
import { exactObject, Text, validate } from "../support/validate.ts";
import { isObject } from "../support/values.ts";
import { type Flags, SETTINGS } from "./flags.ts";

const settings = Object.entries(SETTINGS)
  .map(([name, { schema, help }]) => [
    name,
    v.optional(v.pipe(schema as v.GenericSchema, v.description(help))),
  ]);

/** The file is agenthood's too, so its other keys are left alone. */
export const ConfigSchema = v.object({
  provider: v.optional(v.union([ProviderSchema, Text])),
  model: v.optional(Text),
  providers: v.optional(v.array(ProviderSchema), []),
  eval: v.optional(exactObject(Object.fromEntries(settings)) as v.GenericSchema<Flags>, {}),
});

export type Config = v.InferOutput<typeof ConfigSchema>;

export function readConfig(path: string, secrets: Secrets): Config {
  const json = statOf(path) ? readJson(path) : {};
  if (isObject(json)) secrets.addEntries([json.provider, json.providers]);
  return at(displayPath(path), () => validate(ConfigSchema, json));
}
