import { parseXml, XmlElement, XmlError } from "@rgrove/parse-xml";
import { InputError } from "../support/errors.ts";
import { LIMITS } from "../support/limits.ts";
import { uniqueNames } from "../support/values.ts";
import { errored, type Imported, judged, type Row } from "./imported.ts";

const SUITES = ["testsuites", "testsuite"];

function childrenOf(element: XmlElement, ...names: string[]): XmlElement[] {
  return element.children.filter((child): child is XmlElement =>
    child instanceof XmlElement && names.includes(child.name)
  );
}

const messageOf = (element: XmlElement): string =>
  (element.attributes.message || element.text).trim() || element.name;

function tooDeep(): InputError {
  return new InputError(`it nests deeper than the limit of ${LIMITS.nesting} levels. Flatten it.`);
}

function parse(text: string): XmlElement | null {
  try {
    return parseXml(text.trimStart()).root;
  } catch (error) {
    if (error instanceof RangeError) throw tooDeep();
    if (!(error instanceof XmlError)) throw error;
    throw new InputError(
      `not valid XML: ${error.message.split("\n")[0]}. Have the harness write it again.`,
    );
  }
}

/** JUnit XML; nothing for other XML. Cases are counted, since the totals can be wrong. */
export function readJunit(text: string): Imported | undefined {
  const root = parse(text);
  if (!root || !SUITES.includes(root.name)) return undefined;
  const unique = uniqueNames();
  const rows: Row[] = [];
  let skipped = 0;

  function add(element: XmlElement, suite: string): void {
    const { classname = suite, name = "", time = "", status } = element.attributes;
    const durationMs = (parseFloat(time) || 0) * 1000;
    const [error] = childrenOf(element, "error");
    const [failure] = childrenOf(element, "failure");
    if (
      !error && !failure &&
      (childrenOf(element, "skipped").length > 0 ||
        /^(notrun|skipped|disabled)$/.test(status ?? ""))
    ) {
      return void skipped++;
    }
    const checks = [{ label: "the test", passed: !failure, reason: failure && messageOf(failure) }];
    const trial = error
      ? errored(messageOf(error), { durationMs })
      : judged(!failure, { checks, durationMs });
    rows.push({ key: unique(`${classname} ${name}`), id: name, trial });
  }

  function visit(suite: XmlElement, depth: number): void {
    if (depth > LIMITS.nesting) throw tooDeep();
    const { name = "" } = suite.attributes;
    // A suite whose set-up failed has an error of its own, and no cases.
    if (childrenOf(suite, "error", "failure").length > 0) add(suite, name);
    for (const child of childrenOf(suite, "testcase", ...SUITES)) {
      if (child.name === "testcase") add(child, name);
      else visit(child, depth + 1);
    }
  }

  visit(root, 1);
  const suites = root.name === "testsuites" ? childrenOf(root, "testsuite") : [];
  return {
    format: "junit",
    suiteName: (suites.length === 1 && suites[0].attributes.name) || root.attributes.name,
    rows,
    skipped,
  };
}
