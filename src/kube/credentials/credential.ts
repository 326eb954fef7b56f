export interface Credential {
  /** A value for the Authorization header. */
  authorization?: string;
  /** A client certificate and its key, in PEM. */
  cert?: Buffer;
  key?: Buffer;
}

export interface CredentialSource {
  /** Asked for each request. Rejects with a message for the user. */
  current(): Promise<Credential>;
  /** Told of a 401, by a source that can then get another credential. */
  discard?(credential: Credential): void;
}
