import { useEffect, useState } from "react";

import { queryClient } from "@/api/queryClient";
import { heatMapQuery } from "@/features/viewer/HeatMap";
import { prefetchFrame } from "@/features/viewer/frames";
import { type Selection, worklistQuery } from "@/features/worklist/selection";

import { fourViews, openingIndex, type Slide, stackOf, stacksOf } from "./stacks";
import { foremost, studyQuery } from "./study";

/**
 * The first studies of the selection that are not `known`. It looks from the same page each time,
 * because in a view such as "unread" the later studies move up as the earlier ones are read.
 */
async function moreOf(selection: Selection, known: string[]): Promise<string[]> {
  for (let page = Number(selection.query.page ?? 1); ; page++) {
    const query = worklistQuery({ ...selection, query: { ...selection.query, page } });
    const { results, has_next } = await queryClient.fetchQuery(query);
    const fresh = results.map(({ id }) => id).filter((id) => !known.includes(id));
    if (fresh.length > 0 || !has_next) return fresh;
  }
}

async function preload(id: string): Promise<void> {
  const study = await queryClient.fetchQuery(studyQuery(id, true));
  const stacks = stacksOf(study);
  const finding = foremost(study.findings);
  for (const stack of fourViews(stacks) ?? [stackOf(finding, stacks)]) {
    if (stack) prefetchFrame(stack.slides[openingIndex(stack, stacks)] as Slide);
  }
  const heatmap = finding?.analysis?.result?.heatmap;
  if (heatmap) await queryClient.prefetchQuery(heatMapQuery(heatmap.url));
}

/** The worklist's order as the reader found it: it grows at the end, and never reshuffles. */
export function useQueue(current: string, selection: Selection, shown: boolean) {
  const [{ ids, extendedAt }, setQueue] = useState<{ ids: string[]; extendedAt?: string }>(() => {
    const listed = queryClient.getQueryData<{ results: { id: string }[] }>(
      worklistQuery(selection).queryKey,
    );
    return { ids: listed?.results.map(({ id }) => id) ?? [] };
  });
  const position = ids.indexOf(current);
  const next = ids[position + 1];

  useEffect(() => {
    if (next || extendedAt === current) return;
    let wanted = true;
    // On a failure the queue stays as it is, and is tried again from another case.
    void moreOf(selection, ids)
      .catch(() => [])
      .then((more) => wanted && setQueue({ ids: [...ids, ...more], extendedAt: current }));
    return () => void (wanted = false);
  }, [current, next, ids, extendedAt, selection]);

  useEffect(() => {
    // A failure here is met again, and shown, when the reader gets to that case.
    if (next && shown) preload(next).catch(() => undefined);
  }, [next, shown]);

  return { previous: ids[position - 1], next };
}
