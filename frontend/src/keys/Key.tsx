import classes from "./Key.module.css";

const SIGNS: Record<string, string> = {
  ArrowUp: "↑",
  ArrowDown: "↓",
  ArrowLeft: "←",
  ArrowRight: "→",
  Escape: "Esc",
  Delete: "Del",
  PageUp: "PgUp",
  PageDown: "PgDn",
  " ": "Space",
};

/** A key cap. Beside a control's own label it is a `hint`, which screen readers skip. */
export function Key({ name, hint }: { name: string; hint?: boolean }) {
  const key = name.replace("shift+", "");
  return (
    <kbd className={classes.key} aria-hidden={hint}>
      {key !== name && "⇧"}
      {SIGNS[key] ?? (key.length === 1 ? key.toUpperCase() : key)}
    </kbd>
  );
}
