// Google's Gemini API, and Code Assist, which wraps it for a Google login.
import { eventStream, type Failure, type Protocol, USAGE } from "../scriptedModel.ts";

interface Body {
  tools?: { functionDeclarations?: { name: string }[] }[];
  contents: { parts: { functionResponse?: unknown }[] }[];
}

const DAILY_QUOTA = {
  "@type": "type.googleapis.com/google.rpc.QuotaFailure",
  violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel-FreeTier" }],
};
const SOON = { "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: "1s" };
/** A passing limit is worded like a lasting one. */
const OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details.";

const FAILURES: Record<Failure, [code: number, status: string, message: string, object?]> = {
  badKey: [400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."],
  noQuota: [429, "RESOURCE_EXHAUSTED", OVER_QUOTA, DAILY_QUOTA],
  unknownModel: [404, "NOT_FOUND", "models/no-such-model is not found for API version v1beta."],
  rateLimit: [429, "RESOURCE_EXHAUSTED", `${OVER_QUOTA}\nPlease retry in 1s.`, SOON],
  serverError: [500, "INTERNAL", "An internal error has occurred."],
};

/** A reply of one part. A part of its output is thinking, which is counted apart. */
export function generated(part: Record<string, unknown>, finishReason = "STOP") {
  return {
    candidates: [{ content: { role: "model", parts: [part] }, finishReason }],
    usageMetadata: {
      promptTokenCount: USAGE.input,
      candidatesTokenCount: USAGE.output - 3,
      thoughtsTokenCount: 3,
      totalTokenCount: USAGE.input + USAGE.output,
    },
  };
}

export const generateContent: Protocol = {
  serves: (path) => path.endsWith(":streamGenerateContent"),
  other(path) {
    if (path === "/tokeninfo") return Response.json({ expires_in: 3600, scope: "" });
    if (path.endsWith(":loadCodeAssist")) {
      return Response.json({ currentTier: { id: "standard-tier" }, cloudaicompanionProject: "p" });
    }
  },
  read(body) {
    const sent = JSON.parse(body);
    const { tools = [], contents }: Body = sent.request ?? sent;
    return {
      tools: tools.flatMap((tool) => tool.functionDeclarations ?? []).map(({ name }) => name),
      results:
        contents.flatMap(({ parts }) => parts).filter((part) => part.functionResponse).length,
    };
  },
  reply(content, { path }) {
    const response = generated(
      "text" in content ? content : { functionCall: { name: content.name, args: content.input } },
    );
    return eventStream([path.startsWith("/v1internal") ? { response } : response]);
  },
  fail(failure) {
    const [code, status, message, detail] = FAILURES[failure];
    const details = detail ? [detail] : [];
    return Response.json({ error: { code, status, message, details } }, { status: code });
  },
};
