import { Table, type TableProps } from "@mantine/core";
import { type ReactNode, useRef } from "react";
import { Link, type To } from "react-router";

import { useKeys } from "@/keys/useKeys";

import classes from "./LinkRows.module.css";

/** A table whose rows each open something, by a click anywhere on them or by keys. */
export function LinkTable(props: TableProps) {
  const table = useRef<HTMLTableElement>(null);
  function step(by: number) {
    const links = [...(table.current?.querySelectorAll<HTMLElement>(`.${classes.link}`) ?? [])];
    links[Math.max(0, links.indexOf(document.activeElement as HTMLElement) + by)]?.focus();
  }
  useKeys("Lists", [
    {
      keys: ["j", "ArrowDown"],
      label: "Next row; Enter opens it",
      run: () => step(1),
      repeats: true,
    },
    { keys: ["k", "ArrowUp"], label: "Previous row", run: () => step(-1), repeats: true },
  ]);
  return (
    <Table
      ref={table}
      highlightOnHover
      layout="fixed"
      classNames={{ tr: classes.row }}
      {...props}
    />
  );
}

export function RowLink({ to, children }: { to: To; children: ReactNode }) {
  return (
    <Link to={to} className={classes.link}>
      {children}
    </Link>
  );
}
