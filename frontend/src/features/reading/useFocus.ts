import { useState } from "react";

import { openingIndex, type Slide, type Stack, stackOf, stacksOf } from "./stacks";
import { type Finding, foremost, type Study } from "./study";

/** What the reader is looking at in a study: a stack, a slide of it, and one of its findings. */
export function useFocus(study: Study) {
  const stacks = stacksOf(study);
  // Chosen once: a result that arrives later must not move a keystroke to another finding.
  const [chosen, setChosen] = useState<{ finding?: string; stack?: string }>({
    finding: foremost(study.findings)?.id,
  });
  const [scrolled, setScrolled] = useState<Record<string, number | undefined>>({});

  const asked = study.findings.find(({ id }) => id === chosen.finding);
  const stack = (stacks.find(({ id }) => id === chosen.stack) ??
    stackOf(asked, stacks) ??
    stacks[0]) as Stack;
  const findingIn = (some: Stack) =>
    asked && some.findings.includes(asked) ? asked : foremost(some.findings);
  const indexIn = (some: Stack) =>
    Math.min(
      scrolled[some.place] ?? openingIndex(some, stacks, findingIn(some)),
      some.slides.length - 1,
    );

  function showStack(next: Stack) {
    setChosen({ stack: next.id, finding: findingIn(next)?.id });
  }

  /** Also takes a finding that was just made, and that the study does not list yet. */
  function showFinding(next: Finding) {
    const home = stackOf(next, stacks);
    setChosen({ finding: next.id, stack: home?.id });
    if (home) setScrolled((all) => ({ ...all, [home.place]: undefined }));
  }

  return {
    stacks,
    stack,
    slide: stack.slides[indexIn(stack)] as Slide,
    finding: findingIn(stack),
    findingIn,
    indexIn,
    showStack,
    showFinding,
    scroll: (some: Stack, index: number) => setScrolled((all) => ({ ...all, [some.place]: index })),
  };
}

export type Focus = ReturnType<typeof useFocus>;

/** The item so many steps from `current`, going round at the ends. */
export function around<Item>(items: Item[], current: Item | undefined, step: number): Item {
  return items.at((items.indexOf(current as Item) + step) % items.length) as Item;
}
