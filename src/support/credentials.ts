// Tells credentials from other settings, by what people call them and by how they look.

/** What is only perhaps a secret must be this long: `postgres` is a word too. */
const SHORTEST_TOKEN = 16;
/** A shorter one counts if it mixes letters with digits or signs, as no word does. */
const SHORT_PASSWORD = /^(?=.*[a-z])(?=.*[^a-z\s._-]).{8,}$/i;

const API_KEY = /API_?KEY$/;
const PASSWORD = /PASSWORD|PASSWD|PASSPHRASE|SECRET(?!AR)|_(PASS|PWD)$/;
const TOKEN = /(^|_)(\w*KEYS?|\w*TOKEN|PAT|CREDENTIALS?|WEBHOOK)(_|$)|(^|_)AUTH(ORIZATION)?$/;
/** Such a name says something about a secret, and does not hold it. */
const ABOUT_A_SECRET =
  /_(FILE|PATH|DIR|NAME|ID|ARN|TYPE|HEADER|PREFIX|REGION|STORE|PROVIDER|BACKEND|COMMAND|HELPER)$|(?<!WEBHOOK)_(URL|URI|ENDPOINT)$/;
const OTHER_KEY =
  /(^|_)(PUBLIC|PUBLISHABLE|CACHE|SORT|PARTITION|FOREIGN|PROJECT|ISSUE|OBJECT)_KEYS?$/;
/** The path of a key's file. A slash alone is no sign, since Base64 can start with one. */
const LOCATION = /^(~|\.{1,2}|[A-Z]:)[\\/]|^\/(home|Users|root|etc|run|var|tmp|opt|usr|mnt)\//;

const USER_INFO = /\w:\/\/([^\s:/@]*)(?::([^\s/]+))?@/g;
/** A part of a query or of a connection string, such as `;Password=…`. */
const PARAMETER = /[?&; ](\w+)=([^\s;&]+)/g;

export interface Credentials {
  /** To be hidden wherever they are. */
  values: string[];
  /** Passwords too like a word for that, each with the text around it in its URL. */
  inContext: string[];
}

/** The credentials in a variable: its whole value, or parts of a URL or a connection string. */
export function credentialsIn(name: string, value: string): Credentials {
  const values = isSecret(name, value) ? [value] : [];
  const inContext: string[] = [];
  for (const [, user, password] of value.matchAll(USER_INFO)) {
    if (password === undefined) {
      if (user.length >= SHORTEST_TOKEN) values.push(user);
    } else if (isSecret("PASSWORD", password)) {
      values.push(password, percentDecoded(password));
    } else if (password !== user) inContext.push(`${user}:${password}@`);
  }
  for (const [, key, part] of ` ${value}`.matchAll(PARAMETER)) {
    if (isSecret(key, part)) values.push(part);
  }
  return { values, inContext };
}

export function percentDecoded(text: string): string {
  return new URLSearchParams(`text=${text.replace(/[+&]/g, encodeURIComponent)}`).get("text")!;
}

function isSecret(spelling: string, value: string): boolean {
  const name = spelling.toUpperCase();
  if (API_KEY.test(name)) return true;
  if (ABOUT_A_SECRET.test(name) || OTHER_KEY.test(name) || LOCATION.test(value)) return false;
  const isLong = value.length >= SHORTEST_TOKEN;
  return PASSWORD.test(name) ? isLong || SHORT_PASSWORD.test(value) : isLong && TOKEN.test(name);
}
