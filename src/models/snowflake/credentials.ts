import type { KeyObject } from "node:crypto";
import type { Environment } from "../../core/environment.ts";
import { ModelError } from "../../core/model.ts";
import { cleanKey, type Endpoint } from "../endpoint.ts";
import { type Connection, expandPath, readText } from "./connection.ts";

/** Snowflake accepts a key-pair token for an hour at most. */
const JWT_LIFE_S = 3540;
const JWT_REUSE_MS = 45 * 60_000;

type Credentials = Pick<Endpoint, "authorize" | "renew" | "secrets">;

const bearer = (token: string, type: string | undefined): Record<string, string> => ({
  authorization: `Bearer ${token}`,
  ...(type && { "x-snowflake-authorization-token-type": type }),
});

function unusable({ name }: Connection, why: string): ModelError {
  return new ModelError("authentication_failed", `The Snowflake connection "${name}" ${why}`);
}

export function credentialsOf(connection: Connection, env: Environment): Credentials {
  const authenticator = connection.get("authenticator")?.toLowerCase();
  if (authenticator === "oauth") return tokenCredentials(connection, "OAUTH", env);
  if (authenticator === "programmatic_access_token")
    return tokenCredentials(connection, authenticator.toUpperCase(), env);
  const hasKey = connection.get("private_key_file", "private_key_path", "private_key_raw");
  if (authenticator === "snowflake_jwt" || (!authenticator && hasKey)) return keyPairCredentials(connection, env);
  // Snowflake tells the kind of a token by itself.
  if (!authenticator || authenticator === "snowflake") return tokenCredentials(connection, undefined, env);
  throw unusable(
    connection,
    `signs in by "${authenticator}", which is not supported. ` +
      'Set authenticator to "programmatic_access_token", "oauth" or "snowflake_jwt".',
  );
}

function tokenCredentials(connection: Connection, type: string | undefined, env: Environment): Credentials {
  const source = `The token of the Snowflake connection "${connection.name}"`;
  const file = connection.get("token_file_path");
  const read = (): string => {
    if (file) return cleanKey(readText(expandPath(file, env)), source);
    const password = connection.get("password");
    // An access token may stand in for the password. A real password is never sent.
    const isToken = type === "PROGRAMMATIC_ACCESS_TOKEN" || /^\s*(eyJ[\w-]+\.|ver:\d)/.test(password ?? "");
    const token = connection.get("token") ?? (isToken ? password : undefined);
    if (token) return cleanKey(token, source);
    const has = password ? "has a password, which the model API does not take" : "has no token";
    const cure =
      'Set token or token_file_path, with authenticator "programmatic_access_token" or "oauth"; or private_key_file.';
    throw unusable(connection, `${has}. ${cure}`);
  };
  let current = read();
  const secrets = [current];
  return {
    secrets,
    authorize() {
      current = read();
      if (!secrets.includes(current)) secrets.push(current);
      return bearer(current, type);
    },
    renew: () => read() !== current,
  };
}

/** By subject and key, so that sessions share the cost of opening a key and of signing. */
const signers = new Map<string, { key: KeyObject; token?: Promise<string>; signedAt: number }>();

function keyPairCredentials(connection: Connection, env: Environment): Credentials {
  const [account, user] = [connection.get("account"), connection.get("user")];
  const file = connection.get("private_key_file", "private_key_path");
  const pem = file ? readText(expandPath(file, env)) : connection.get("private_key_raw");
  if (!account || !user || !pem) throw unusable(connection, "needs account, user and private_key_file for a key pair.");
  // The account goes without its region; a global URL's, without its replica's id.
  const subject = `${account.split(account.includes(".global") ? "-" : ".")[0]}.${user}`.toUpperCase();
  const passphrase =
    env.get("PRIVATE_KEY_PASSPHRASE") ?? connection.get("private_key_file_pwd", "private_key_passphrase");
  const name = `${subject} ${passphrase} ${pem}`;
  const signer = signers.getOrInsertComputed(name, () => ({ key: openKey(connection, pem, passphrase), signedAt: 0 }));

  const secrets = passphrase ? [pem, passphrase] : [pem];
  return {
    secrets,
    async authorize() {
      if (!signer.token || Date.now() - signer.signedAt > JWT_REUSE_MS) {
        signer.signedAt = Date.now();
        signer.token = sign(signer.key, subject);
      }
      const token = await signer.token;
      if (!secrets.includes(token)) secrets.push(token);
      return bearer(token, "KEYPAIR_JWT");
    },
  };
}

function openKey(connection: Connection, pem: string, passphrase: string | undefined): KeyObject {
  try {
    // With no passphrase at all, OpenSSL would ask for one on the terminal.
    const key = process.getBuiltinModule("crypto").createPrivateKey({ key: pem, passphrase: passphrase ?? "" });
    if (key.asymmetricKeyType === "rsa") return key;
  } catch {
    if (pem.includes("ENCRYPTED")) {
      throw unusable(
        connection,
        "has an encrypted key. Set PRIVATE_KEY_PASSPHRASE or private_key_file_pwd to its passphrase.",
      );
    }
  }
  throw unusable(connection, "has a private key that is not an RSA key in PEM form.");
}

async function sign(key: KeyObject, subject: string): Promise<string> {
  const { createHash, createPublicKey } = process.getBuiltinModule("crypto");
  const { SignJWT } = await import("jose/jwt/sign");
  const publicKey = createPublicKey(key).export({ type: "spki", format: "der" });
  const iss = `${subject}.SHA256:${createHash("sha256").update(publicKey).digest("base64")}`;
  const iat = Math.floor(Date.now() / 1000);
  return new SignJWT({ iss, sub: subject, iat, exp: iat + JWT_LIFE_S })
    .setProtectedHeader({ alg: "RS256", typ: "JWT" })
    .sign(key);
}
