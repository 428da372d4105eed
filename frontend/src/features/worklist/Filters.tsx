import { Group, NativeSelect, TextInput } from "@mantine/core";
import type { ChangeEvent } from "react";

import { SearchBox } from "@/components/SearchBox";
import { useUser } from "@/features/account/session";

import { MODALITIES, optionsOf } from "./labels";
import { type Query, useSelection } from "./selection";
import { STANDINGS } from "./standing";

const ORDERINGS = {
  "-received": "Last received first",
  received: "First received first",
  "-date": "Newest study first",
  date: "Oldest study first",
};

export function Filters() {
  const { selection, select, setSearch } = useSelection();
  const { read_first } = useUser();
  const bind = (name: keyof Query) => ({
    value: selection.query[name] ?? "",
    onChange: (event: ChangeEvent<HTMLInputElement | HTMLSelectElement>) =>
      select({ [name]: event.currentTarget.value }),
  });
  const standings = Object.entries(STANDINGS)
    .filter(([standing]) => standing !== "withheld")
    .map(([value, { label }]) => ({ value, label }));
  const date = (name: keyof Query, label: string) => (
    <TextInput
      type="date"
      aria-label={`${label} date`}
      leftSection={label}
      leftSectionWidth="2.75rem"
      leftSectionProps={{ style: { fontSize: "var(--mantine-font-size-xs)" } }}
      defaultValue={selection.query[name]}
      onChange={bind(name).onChange}
    />
  );
  return (
    <Group gap="xs">
      <SearchBox
        placeholder="Name, patient id, accession or file"
        initial={selection.search}
        onSearch={setSearch}
      />
      <NativeSelect
        aria-label="Modality"
        data={optionsOf({ "": "Any modality", ...MODALITIES })}
        {...bind("modality")}
      />
      {!read_first && (
        <NativeSelect
          aria-label="Result"
          data={[{ value: "", label: "Any result" }, ...standings]}
          {...bind("standing")}
        />
      )}
      {date("date_from", "From")}
      {date("date_to", "To")}
      <NativeSelect
        aria-label="Order"
        ml="auto"
        data={optionsOf({
          "": read_first ? "Order of arrival" : "Most urgent first",
          ...ORDERINGS,
        })}
        {...bind("ordering")}
      />
    </Group>
  );
}
