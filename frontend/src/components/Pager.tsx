import { ActionIcon, Group, Text } from "@mantine/core";
import { IconChevronLeft, IconChevronRight } from "@tabler/icons-react";

import { useKeys } from "@/keys/useKeys";

interface Props {
  of: {
    page: number;
    page_size: number;
    has_next: boolean;

    results: unknown[];
  };
  onPage: (page: number) => void;
}

export function Pager({ of, onPage }: Props) {
  const { page, has_next } = of;
  useKeys("Pages", [
    page > 1 && { keys: ["["], label: "Previous page", run: () => onPage(page - 1) },
    has_next && { keys: ["]"], label: "Next page", run: () => onPage(page + 1) },
  ]);
  if (page === 1 && !has_next) return null;
  const before = (page - 1) * of.page_size;
  return (
    <Group justify="flex-end" gap="xs">
      <Text size="sm" c="dimmed">
        {before + 1}–{before + of.results.length}
        {!has_next && ` of ${before + of.results.length}`}
      </Text>
      <ActionIcon
        variant="default"
        aria-label="Previous page"
        disabled={page === 1}
        onClick={() => onPage(page - 1)}
      >
        <IconChevronLeft size="1rem" />
      </ActionIcon>
      <ActionIcon
        variant="default"
        aria-label="Next page"
        disabled={!has_next}
        onClick={() => onPage(page + 1)}
      >
        <IconChevronRight size="1rem" />
      </ActionIcon>
    </Group>
  );
}
