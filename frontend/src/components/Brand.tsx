import { Group, Image, Text } from "@mantine/core";

export function Brand({ size = "md" }: { size?: "md" | "xl" }) {
  return (
    <Group gap={8} wrap="nowrap" fz={size}>
      <Image src="/favicon.svg" alt="" w="1.5em" />
      <Text span inherit fw={650} lts={-0.2}>
        BreastInsight
      </Text>
    </Group>
  );
}
