import { Enums, imageLoader, metaData, type Types, utilities } from "@cornerstonejs/core";

import { send } from "@/api/client";

/** One picture as the server decoded it: raw little-endian samples, brighter is higher. */
export interface Frame {
  url: string;
  rows: number;
  columns: number;
  channels: number;
  bits: number;
  /** The range of levels to show at first. */
  window: { width: number; level: number };
  /** Millimetres between rows, then between columns. */
  spacing: readonly number[] | null;
}

const SCHEME = "frame";
const frames = new Map<string, Frame>();

export function imageIdOf(frame: Frame): string {
  const imageId = `${SCHEME}:${frame.url}`;
  frames.set(imageId, frame);
  return imageId;
}

export function loadFrame(frame: Frame): Promise<Types.IImage> {
  return imageLoader.loadAndCacheImage(imageIdOf(frame));
}

/** Warms the cache. A failure is left for the viewport to report, if the frame is ever shown. */
export function prefetchFrame(frame: Frame): void {
  loadFrame(frame).catch(() => undefined);
}

async function fetchImage(imageId: string): Promise<Types.IImage> {
  const { url, rows, columns, channels, bits, window, spacing } = frames.get(imageId) as Frame;
  const bytes = await (await send(new Request(url))).arrayBuffer();
  const scalarData = bits > 8 ? new Uint16Array(bytes) : new Uint8Array(bytes);
  const size = { width: columns, height: rows, numberOfComponents: channels };

  const image: Omit<Types.IImage, "getCanvas"> = {
    ...size,
    imageId,
    rows,
    columns,
    color: channels > 1,
    rgba: false,
    invert: false,
    slope: 1,
    intercept: 0,
    minPixelValue: 0,
    maxPixelValue: 2 ** bits - 1,
    // DICOM's linear function counts both ends of the range.
    windowCenter: window.level + 0.5,
    windowWidth: window.width + 1,
    voiLUTFunction: Enums.VOILUTFunctionType.LINEAR,
    rowPixelSpacing: spacing?.[0] ?? 1,
    columnPixelSpacing: spacing?.[1] ?? 1,
    dataType: bits > 8 ? "Uint16Array" : "Uint8Array",
    sizeInBytes: bytes.byteLength,
    getPixelData: () => scalarData,
    voxelManager: utilities.VoxelManager.createImageVoxelManager({ ...size, scalarData }),
  };
  // Cornerstone takes `getCanvas` as optional, whatever its type says.
  return image as Types.IImage;
}

function describe(type: string, imageId: string): object | undefined {
  const frame = frames.get(imageId);
  if (!frame) return undefined;
  const { rows, columns, channels, bits, spacing } = frame;
  switch (type) {
    case Enums.MetadataModules.IMAGE_PIXEL:
      return {
        photometricInterpretation: channels > 1 ? "RGB" : "MONOCHROME2",
        samplesPerPixel: channels,
        bitsAllocated: bits,
        bitsStored: bits,
        highBit: bits - 1,
        pixelRepresentation: 0,
      };
    case Enums.MetadataModules.IMAGE_PLANE:
      return {
        rows,
        columns,
        // A space of its own keeps a measurement on the frame that it was made on.
        frameOfReferenceUID: imageId,
        imagePositionPatient: [0, 0, 0],
        imageOrientationPatient: [1, 0, 0, 0, 1, 0],
        rowCosines: [1, 0, 0],
        columnCosines: [0, 1, 0],
        rowPixelSpacing: spacing?.[0] ?? 1,
        columnPixelSpacing: spacing?.[1] ?? 1,
        // This is what makes a length read in pixels rather than millimetres.
        usingDefaultValues: !spacing,
      };
    case Enums.MetadataModules.GENERAL_SERIES:
      return { modality: "OT" };
  }
}

export function registerFrameLoader(): void {
  imageLoader.registerImageLoader(SCHEME, (imageId) => ({ promise: fetchImage(imageId) }));
  metaData.addProvider(describe);
}
