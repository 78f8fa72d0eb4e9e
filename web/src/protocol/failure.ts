/** Plain text, and the words of `nucleic` commands. */
export type Advice = (string | string[])[];

export interface SentError {
  code: string;
  message: string;
  fix: string;
  fix_parts?: Advice | null;
}

/** What failed, why, and what to do next. It comes from a host or from the page itself. */
export class Failure extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly advice: Advice = [],
  ) {
    super(message);
  }

  static sentByHost({ code, message, fix, fix_parts }: SentError): Failure {
    return new Failure(code, message, fix_parts ?? [fix]);
  }

  static from(error: unknown): Failure {
    if (error instanceof Failure) return error;
    const cause = error instanceof Error ? error.message : String(error);
    return new Failure("internal", `The page met an error: ${cause}`, ["load the page again"]);
  }
}
