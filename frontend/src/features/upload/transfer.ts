import { csrfToken, type Schemas } from "@/api/client";
import { ApiError } from "@/api/errors";

export type FileResult = Schemas["FileResult"];

// Few enough that results keep arriving, enough that a long series is not a request a slice.
const BATCH_FILES = 10;
const BATCH_BYTES = 8 * 2 ** 20;

export function bytesOf(files: File[]): number {
  return files.reduce((sum, file) => sum + file.size, 0);
}

export function inBatches(files: File[]): File[][] {
  const batches: File[][] = [];
  for (const file of files) {
    const last = batches.at(-1);
    if (last && last.length < BATCH_FILES && bytesOf(last) + file.size <= BATCH_BYTES)
      last.push(file);
    else batches.push([file]);
  }
  return batches;
}

/** Resolves with a result for each file, or each file in an archive, even if all were refused. */
export function transfer(
  files: File[],
  onProgress: (share: number) => void,
): Promise<FileResult[]> {
  const form = new FormData();
  for (const file of files) form.append("files", file, file.name);
  // Unlike fetch, XMLHttpRequest reports an upload's progress.
  const request = new XMLHttpRequest();
  return new Promise((resolve, reject) => {
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onloadend = () => {
      if (request.response?.files) resolve(request.response.files);
      else reject(new ApiError(request.status, request.response));
    };
    request.open("POST", "/api/v1/studies/");
    request.setRequestHeader("X-CSRFToken", csrfToken());
    request.responseType = "json";
    request.send(form);
  });
}
