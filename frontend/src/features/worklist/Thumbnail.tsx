import { Box, Image } from "@mantine/core";

export function Thumbnail({ image, size }: { image: string | null; size: string }) {
  return (
    <Box w={size} h={size} bg="black" bdrs={4} flex="none" style={{ overflow: "hidden" }}>
      {image && (
        <Image
          src={`/api/v1/images/${image}/thumbnail/`}
          alt=""
          loading="lazy"
          h="100%"
          fit="contain"
          draggable={false}
        />
      )}
    </Box>
  );
}
