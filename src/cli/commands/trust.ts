import { printJson, stdout } from "../../reports/screen.ts";
import { Consents } from "../../store/trust.ts";
import { EXIT } from "../../support/errors.ts";
import { displayPath } from "../../support/paths.ts";
import { grant, riskLine } from "../consent.ts";
import { risksIn } from "../risks.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack trust`. */
export default async function trust({ project, config, flags }: Invocation): Promise<number> {
  const consents = await Consents.of(project.root);
  const risks = flags.revoke ? [] : risksIn(config);
  if (flags.revoke) consents.clear();
  await grant(consents, risks);

  const path = displayPath(project.configPath);
  if (flags.json) printJson({ trusted: risks.map(({ key, value }) => ({ key, value })) });
  else if (flags.revoke) stdout.print([`Nothing in ${path} is trusted now.`]);
  else if (risks.length === 0) stdout.print([`Nothing in ${path} needs consent.`]);
  else stdout.print([`Trusted in ${path}:`, ...risks.map(riskLine)]);
  return EXIT.pass;
}
