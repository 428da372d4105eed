import { useEffect, useEffectEvent, useState } from "react";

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
  const [ids, setIds] = useState(() => {
    const { queryKey } = worklistQuery(selection);
    const listed = queryClient.getQueryData<{ results: { id: string }[] }>(queryKey);
    return listed?.results.map(({ id }) => id) ?? [];
  });
  const position = ids.indexOf(current);
  const next = ids[position + 1];

  /** At the end of the queue, this asks the server whether there is more. */
  function findNext(): Promise<string | undefined> {
    if (next) return Promise.resolve(next);
    return moreOf(selection, ids).then((more) => {
      setIds((known) => [...new Set([...known, ...more])]);
      return more[more.indexOf(current) + 1];
    });
  }

  // A failure here is met again, and shown, when the reader asks for that case.
  const lookAhead = useEffectEvent(() =>
    (next ? preload(next) : findNext()).catch(() => undefined),
  );
  useEffect(() => {
    if (shown) void lookAhead();
  }, [current, next, shown]);

  return { previous: ids[position - 1], findNext };
}
