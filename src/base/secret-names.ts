const SECRET_FILE =
  /^(?:\.env.*|.*\.env|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx)|\.(?:netrc|npmrc|pypirc|pgpass|git-credentials|credentials\.json|claude\.json))$/i;
const SECRET_FOLDER = /^(?:\.env.*|\.(?:ssh|gnupg|aws|kube|docker|git))$/i;

/** Whether the file's name, or that of a folder in this relative path, is one under which secrets are usually kept. */
export function hasSecretName(path: string): boolean {
  const folders = path.split(/[\\/]/);
  return SECRET_FILE.test(folders.pop() ?? "") || folders.some((folder) => SECRET_FOLDER.test(folder));
}
