function sentences(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(sentences) : [];
}

function withoutBody(status: number): string {
  if (status === 0) return "The server cannot be reached. Check the connection and try again.";
  if (status === 413) return "The file is larger than the server accepts.";
  return `The server could not answer (status ${status}). Try again, or tell your administrator.`;
}

/** A failed request, whose message is fit to show. Status 0 means that nothing answered. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    private readonly body: { detail?: string; errors?: Record<string, unknown> } | null = null,
  ) {
    super(body?.detail ?? withoutBody(status));
  }

  about(field: string): string | undefined {
    return sentences(this.body?.errors?.[field]).join(" ") || undefined;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : "Something went wrong.";
}

/** What the server said about one field of a form. */
export function fieldError(error: unknown, field: string): string | undefined {
  return error instanceof ApiError ? error.about(field) : undefined;
}
