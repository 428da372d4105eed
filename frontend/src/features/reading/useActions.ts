import { useMutation } from "@tanstack/react-query";
import { useRef, useState } from "react";

import { client, dataOf, type Schemas } from "@/api/client";
import { messageOf } from "@/api/errors";

import type { Finding } from "./study";

interface Done {
  study: string;
  said: string;
  undo: () => Promise<unknown>;
}

const at = (id: string) => ({ params: { path: { id } } });

/** What a reader does to the findings of `study`, and the history of it, across cases, for undo. */
export function useActions(study: string, open: (study: string) => void) {
  const history = useRef<Done[]>([]);
  // A deleted finding comes back under a new id, which the earlier steps of the history must follow.
  const restored = useRef(new Map<string, string>());
  const idNow = (id: string): string => {
    const successor = restored.current.get(id);
    return successor ? idNow(successor) : id;
  };
  const [status, setStatus] = useState({ said: "", study, undoable: false });
  // One scope runs the writes in the order of the keys, however fast those come.
  const { mutateAsync, isPending } = useMutation({
    scope: { id: "reading" },
    // The reader may be on the next case by then, and must not miss that a read was lost.
    meta: { lasting: true },
    mutationFn: (job: () => Promise<void>) =>
      job().catch((cause: unknown) => {
        throw new Error(`Not saved. ${messageOf(cause)}`, { cause });
      }),
  });
  /** Resolves with whether it worked. A failure has by then been shown to the reader. */
  const perform = (job: () => Promise<void>) =>
    mutateAsync(job).then(
      () => true,
      () => false,
    );

  function remember(said: string, undo: Done["undo"]) {
    history.current.push({ study, said, undo });
    setStatus({ said, study, undoable: true });
  }

  const patch = (id: string, body: FindingChange) =>
    client.PATCH("/api/v1/findings/{id}/", { ...at(idNow(id)), body });

  return {
    status,
    isPending,

    label: (finding: Finding, body: Schemas["NewLabelRequest"]) =>
      perform(async () => {
        const { id } = await dataOf(
          client.POST("/api/v1/findings/{id}/labels/", { ...at(finding.id), body }),
        );
        remember(`Finding ${finding.number} is recorded as ${body.value}.`, () =>
          client.DELETE("/api/v1/labels/{id}/", at(id)),
        );
      }),

    flag: (finding: Finding, body: Schemas["NewFlagRequest"]) =>
      perform(async () => {
        const { id } = await dataOf(
          client.POST("/api/v1/findings/{id}/flags/", { ...at(finding.id), body }),
        );
        remember(`Finding ${finding.number} is flagged.`, () =>
          client.DELETE("/api/v1/flags/{id}/", at(id)),
        );
      }),

    add: (body: Schemas["NewFindingRequest"], onAdded: (finding: Finding) => void) =>
      perform(async () => {
        const finding = await dataOf(client.POST("/api/v1/findings/", { body }));
        remember(`Finding ${finding.number} is added.`, () =>
          client.DELETE("/api/v1/findings/{id}/", at(idNow(finding.id))),
        );
        onAdded(finding);
      }),

    change: (finding: Finding, change: FindingChange) =>
      perform(async () => {
        await patch(finding.id, change);
        const before = Object.keys(change).map((name) => [
          name,
          finding[name as keyof FindingChange],
        ]);
        remember(`Finding ${finding.number} is changed.`, () =>
          patch(finding.id, Object.fromEntries(before)),
        );
      }),

    remove: ({ id, number, image, frame, box, kind, laterality }: Finding) =>
      perform(async () => {
        await client.DELETE("/api/v1/findings/{id}/", at(id));
        remember(`Finding ${number} is deleted.`, async () => {
          const body = { image, frame, box: box ?? undefined, kind, laterality };
          restored.current.set(id, (await dataOf(client.POST("/api/v1/findings/", { body }))).id);
        });
      }),

    analyse: (finding: Finding, body: Schemas["AnalyseRequest"]) =>
      perform(
        async () =>
          void (await client.POST("/api/v1/findings/{id}/analyse/", { ...at(finding.id), body })),
      ),

    withdraw: (what: "labels" | "flags", id: string) =>
      perform(async () => void (await client.DELETE(`/api/v1/${what}/{id}/`, at(id)))),

    undo: () =>
      perform(async () => {
        const last = history.current.pop();
        if (!last) return;
        open(last.study);
        await last.undo();
        setStatus({
          said: `Undone: ${last.said}`,
          study: last.study,
          undoable: history.current.length > 0,
        });
      }),
  };
}

type FindingChange = Schemas["PatchedFindingChangeRequest"];
export type Actions = ReturnType<typeof useActions>;
