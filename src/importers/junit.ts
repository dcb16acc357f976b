import { parseXml, XmlElement, XmlError } from "@rgrove/parse-xml";
import { InputError } from "../support/errors.ts";
import { LIMITS } from "../support/limits.ts";
import { uniqueNames } from "../support/values.ts";
import { errored, type Imported, judged, type Row } from "./imported.ts";

const SUITES = ["testsuites", "testsuite"];
/**
 * Control characters, raw or as character references. XML forbids them, but test runners copy them
 * in from a test's output.
 */
const FORBIDDEN =
  // deno-lint-ignore no-control-regex
  /[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]|&#0*(?:[0-8]|1[124-9]|2\d|3[01]);|&#x0*(?:[0-8bcef]|1[\da-f]);/gi;
// deno-lint-ignore no-control-regex
const COLOUR = /\x1b\[[\d;]*m/g;
const ESCAPE_REFERENCE = /&#(?:0*27|x0*1b);/gi;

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
    return parseXml(
      text.replace(ESCAPE_REFERENCE, "\x1b").replace(COLOUR, "").replace(FORBIDDEN, "").trimStart(),
    ).root;
  } catch (error) {
    if (error instanceof RangeError) throw tooDeep();
    if (!(error instanceof XmlError)) throw error;
    throw new InputError(
      `not valid XML: ${error.message.split("\n")[0]}. Have the harness write it again.`,
    );
  }
}

/**
 * Reads JUnit XML, and gives undefined for any other XML. The cases are counted here, because the
 * totals in the file can be wrong.
 */
export function readJunit(text: string): Imported | undefined {
  const root = parse(text);
  if (!root || !SUITES.includes(root.name)) return undefined;
  const unique = uniqueNames();
  const rows: Row[] = [];
  const seen = new Set<string>();
  let skipped = 0;

  function add(element: XmlElement, suite: string): void {
    const { classname = suite, name = "", time = "", status = "" } = element.attributes;
    const durationMs = (parseFloat(time) || 0) * 1000;
    const [error] = childrenOf(element, "error");
    const [failure] = childrenOf(element, "failure");
    const [skip] = childrenOf(element, "skipped");
    const key = `${classname} ${name}`;
    const isTeardown = error && /^(failed on|test) teardown/.test(messageOf(error));
    // pytest writes a second case for a test that failed and then could not be torn down.
    if (isTeardown && seen.has(key)) return;
    const errorText = error ? messageOf(error) : /^error(ed)?$/.test(status) && status;
    const reason = failure
      ? messageOf(failure)
      : /^fail(ed|ure)?$/.test(status)
      ? status
      : undefined;
    const isSkipped = !errorText && !reason && (skip || /^(notrun|skipped|disabled)$/.test(status));
    // Node runs a test that is marked "todo", but does not count it if it fails.
    if (isSkipped || skip?.attributes.type === "todo") return void skipped++;

    const checks = [{ label: "the test", passed: !reason, reason }];
    const trial = errorText && !(isTeardown && reason)
      ? errored(errorText, { durationMs })
      : judged(!reason, { checks, durationMs });
    seen.add(key);
    rows.push({ key: unique(key), id: name, trial });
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
