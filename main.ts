import { parseArgs } from "@std/cli/parse-args";
import { bindValues, PARSE_OPTIONS } from "./src/cli/flags.ts";
import { reportFailure, run } from "./src/cli/dispatch.ts";

// Left uncaught, an error would exit 1, which here means a regression.
addEventListener("error", (event) => Deno.exit(reportFailure(event.error)));
addEventListener("unhandledrejection", (event) => Deno.exit(reportFailure(event.reason)));

Deno.exit(await run(() => parseArgs(bindValues(Deno.args), PARSE_OPTIONS)));
