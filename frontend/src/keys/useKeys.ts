import { useLayoutEffect, useRef } from "react";

export interface Binding {
  /** As `KeyboardEvent.key` spells it, letters in lower case: "f", "shift+f", "ArrowUp", "?". */
  keys: string[];
  label: string;
  run: (key: string) => unknown;
  /** Whether holding the key repeats it. Never for a key that writes. */
  repeats?: boolean;
}

export interface KeyGroup {
  title: string;
  bindings: Binding[];
  inDialog: boolean;
}

const mounted = new Set<{ current: KeyGroup }>();

/** The keys that work on the present screen, for the help sheet. */
export function activeKeys(): KeyGroup[] {
  return [...mounted].map((group) => group.current);
}

function nameOf(event: KeyboardEvent): string {
  // Which symbols and digits need Shift depends on the keyboard's layout.
  if (/^[^a-z]$/i.test(event.key)) return event.key;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  return event.shiftKey ? `shift+${key}` : key;
}

function belongsToControl({ target, key }: KeyboardEvent): boolean {
  const within = (selector: string) => target instanceof Element && !!target.closest(selector);
  if (within("textarea, select, [role=menu], input:not([type=checkbox], [type=radio])"))
    return true;
  if (key === "Enter" || key === " ") return within("a, button, input, summary");
  return key.startsWith("Arrow") && within("[role=slider], [role=tab], [type=radio]");
}

document.addEventListener("keydown", (event) => {
  const chord = event.ctrlKey !== event.altKey || event.metaKey; // Ctrl with Alt is AltGr.
  if (chord || event.defaultPrevented || belongsToControl(event)) return;
  const dialogOpen = document.querySelector("[aria-modal=true]") !== null;
  const key = nameOf(event);
  const binding = activeKeys()
    .flatMap((group) => (group.inDialog === dialogOpen ? group.bindings : []))
    .findLast(({ keys }) => keys.includes(key));
  if (!binding) return;
  event.preventDefault();
  if (!event.repeat || binding.repeats) binding.run(key);
});

/**
 * Binds single keys while the component is mounted, and lists them under `title` in the help
 * sheet. Of two components that bind a key, the later mounted has it. Keys rest while the user
 * types or a dialog is open, unless they are that dialog's.
 */
export function useKeys(title: string, bindings: (Binding | false)[], { inDialog = false } = {}) {
  const group = useRef<KeyGroup>({ title, bindings: [], inDialog });
  useLayoutEffect(() => {
    group.current = { title, bindings: bindings.filter((binding) => binding !== false), inDialog };
  });
  useLayoutEffect(() => {
    mounted.add(group);
    return () => void mounted.delete(group);
  }, []);
}
