import { TextInput } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { IconSearch } from "@tabler/icons-react";
import { useRef } from "react";

import { Key } from "@/keys/Key";
import { useKeys } from "@/keys/useKeys";

interface Props {
  placeholder: string;
  initial?: string;
  onSearch: (text: string) => void;
}

/** A search travels in a header: names must stay out of addresses, which get logged. */
export function searchHeader(text: string): Record<string, string> {
  return text ? { "X-Search": encodeURIComponent(text) } : {};
}

export function SearchBox({ placeholder, initial, onSearch }: Props) {
  const input = useRef<HTMLInputElement>(null);
  const search = useDebouncedCallback(onSearch, 200);
  useKeys("Lists", [{ keys: ["/"], label: "Search", run: () => input.current?.select() }]);
  return (
    <TextInput
      ref={input}
      role="searchbox"
      aria-label="Search"
      autoComplete="off"
      maxLength={200}
      w="20rem"
      placeholder={placeholder}
      defaultValue={initial}
      leftSection={<IconSearch size="1rem" />}
      rightSection={<Key name="/" hint />}
      onChange={(event) => search(event.currentTarget.value.trim())}
      onKeyDown={({ key, currentTarget }) => {
        if (key === "Enter" || key === "Escape") currentTarget.blur();
      }}
    />
  );
}
