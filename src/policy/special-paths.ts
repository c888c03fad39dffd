import type { FileAccess } from "../core/access.ts";
import type { Place, Places } from "../core/rules.ts";
import { below, folded, namesOf, type PathPattern } from "./path-pattern.ts";

const PROTECTED_NAMES = [".git", ".assent"];

/** docs/rules.md lists these. */
const SECRET =
  /(^|\/)(\.env(\.[^/]*)?|[^/]*\.(env|pem|key|p8|p12|pfx|ppk|jks|keystore|tfstate)|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|\.(envrc|netrc|npmrc|pypirc|pgpass|git-credentials|htpasswd)|credentials\.json|\.docker\/config\.json|\.kube\/config|gh\/hosts\.yml|\.snowflake\/(config|connections)\.toml|\.(ssh|gnupg|aws)\/.+)$/is;
const NOT_SECRET = /\.(example|sample|template|dist|pub)$/i;

const within = (folder: string, path: string, places: Places): boolean =>
  below(folded(folder, places.ignoreCase), folded(path, places.ignoreCase)) !== undefined;

export const inWorkspace = (realPath: string, places: Places): boolean =>
  places.roots.some((root) => within(root.realPath, realPath, places));

const isSecretPath = (path: string): boolean => SECRET.test(path) && !NOT_SECRET.test(path);

export function isSecret({ resource, realPath, extent }: FileAccess): boolean {
  return extent !== "names" && (isSecretPath(realPath) || (resource !== realPath && isSecretPath(resource)));
}

function touches({ realPath }: FileAccess, place: Place, wholeTree: boolean, places: Places): boolean {
  return within(place.realPath, realPath, places) || (wholeTree && within(realPath, place.realPath, places));
}

/** Where requests, answers and grants are kept. */
export function touchesState(access: FileAccess, places: Places): boolean {
  // A tree that is read has been walked, and what it holds of the state is listed beside it.
  const wholeTree = access.extent === "unwalked" || (access.extent === "tree" && access.action === "file_write");
  return places.state.some((state) => touches(access, state, wholeTree, places));
}

/** The name that makes this a protected path, if it is one that the access may write. */
export function protectedName(access: FileAccess, places: Places): string | undefined {
  if (access.action === "file_read" && access.unsure !== "named") return undefined;
  const wholeTree = access.action === "file_write" && access.extent !== undefined;
  const settings = places.settingsFiles.find((file) => touches(access, file, wholeTree, places));
  for (const path of [access.realPath, access.resource]) {
    // A workspace that itself lies below such a folder is not protected as a whole.
    const rest = below(places.cwd.realPath, path) ?? below(places.cwd.path, path) ?? path;
    const name = namesOf(rest.toLowerCase()).find((part) => PROTECTED_NAMES.includes(part));
    if (name) return name;
  }
  if (settings) return namesOf(settings.path).at(-1);
  return wholeTree && places.roots.some((root) => within(access.realPath, root.realPath, places)) ? ".git" : undefined;
}

export const namesPath = (pattern: PathPattern, name: string): boolean =>
  pattern.names.some((own) => own.toLowerCase() === name.toLowerCase());
