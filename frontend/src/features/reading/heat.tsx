import { Box, Group, Slider, Text } from "@mantine/core";
import { useLocalStorage } from "@mantine/hooks";
import { IconFlame } from "@tabler/icons-react";

import { SCALE } from "@/features/viewer/HeatMap";
import { ToolButton } from "@/features/viewer/ToolButton";
import { useKeys } from "@/keys/useKeys";

/** How the reader likes the heat map. It is kept from case to case, and from day to day. */
export function useHeat() {
  return useLocalStorage({
    key: "heat map",
    defaultValue: { shown: true, percent: 50 },
    getInitialValueInEffect: false,
  });
}

export function HeatControls() {
  const [{ shown, percent }, setHeat] = useHeat();
  const setPercent = (value: number) =>
    setHeat({ shown: true, percent: Math.min(100, Math.max(10, value)) });
  useKeys("Viewer", [
    {
      keys: ["[", "]"],
      label: "Fainter, stronger heat map",
      run: (key) => setPercent(percent + (key === "[" ? -10 : 10)),
      repeats: true,
    },
  ]);
  return (
    <Group gap="xs" ml="auto" wrap="nowrap" pr={4}>
      <ToolButton
        icon={IconFlame}
        label="Heat map on or off"
        shortcut="h"
        pressed={shown}
        run={() => setHeat({ shown: !shown, percent })}
      />
      <Slider
        w="6rem"
        size="xs"
        min={10}
        step={5}
        value={percent}
        onChange={setPercent}
        label={null}
        thumbLabel="Heat map opacity"
      />
      <Text size="xs" c="dimmed" ml="sm">
        Influence: low
      </Text>
      <Box w="3.5rem" h={6} bdrs="xl" bg={`linear-gradient(90deg, ${SCALE.join()})`} />
      <Text size="xs" c="dimmed">
        high
      </Text>
    </Group>
  );
}
