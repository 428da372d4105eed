import { ActionIcon, Box, Group, Modal, Text, Title, Tooltip } from "@mantine/core";
import { IconKeyboard } from "@tabler/icons-react";
import { useState } from "react";

import { Key } from "./Key";
import { activeKeys, type KeyGroup, useKeys } from "./useKeys";

/** The header's button, and the sheet of the keys that work on the present screen. */
export function KeySheet() {
  const [groups, setGroups] = useState<KeyGroup[] | null>(null);
  const open = () => setGroups(activeKeys());
  useKeys("Everywhere", [{ keys: ["?"], label: "Show these keys", run: open }]);
  const titles = [...new Set(groups?.map(({ title }) => title))];
  return (
    <>
      <Tooltip label="Keys (?)">
        <ActionIcon variant="subtle" color="gray" size="lg" aria-label="Keys" onClick={open}>
          <IconKeyboard size="1.2rem" stroke={1.6} />
        </ActionIcon>
      </Tooltip>
      <Modal opened={groups !== null} onClose={() => setGroups(null)} title="Keys" size="68rem">
        <Box style={{ columns: "19rem", columnGap: "2rem" }}>
          {titles.map((title) => (
            <Box key={title} pb="md">
              <Title order={3} c="sky" mb={4} style={{ breakAfter: "avoid" }}>
                {title}
              </Title>
              {groups
                ?.flatMap((group) => (group.title === title ? group.bindings : []))
                .map(({ keys, label }) => (
                  <Group key={label} justify="space-between" wrap="nowrap" py={2}>
                    <Text size="sm">{label}</Text>
                    <Group gap={3} wrap="nowrap">
                      {keys.map((key) => (
                        <Key key={key} name={key} />
                      ))}
                    </Group>
                  </Group>
                ))}
            </Box>
          ))}
        </Box>
      </Modal>
    </>
  );
}
