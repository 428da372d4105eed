"""One greyscale picture, saved in each form that a clinic might bring it in."""

import cv2
import gdcm
import numpy as np
from PIL import ExifTags, Image
from pydicom import Dataset, FileMetaDataset, dcmwrite, uid

from ml.imaging.scan import Box

NAME = "Quillfeather^Zinnia"


def item(**attributes):
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def dicom(pixels, bits=None, frames=False, **attributes):
    """An ultrasound unless the attributes say otherwise. With `frames`, the first axis is time."""
    shape = pixels.shape[1:] if frames else pixels.shape
    bits = bits or 8 * pixels.itemsize
    defaults = {
        "SOPClassUID": uid.UltrasoundImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": "1.2.826.0.1.3680043.8.498.1",
        "SeriesInstanceUID": "1.2.826.0.1.3680043.8.498.2",
        "Modality": "US",
        "PatientName": NAME,
        "PatientID": "MRN-73301",
        "Rows": shape[0],
        "Columns": shape[1],
        "SamplesPerPixel": 3 if len(shape) == 3 else 1,
        "PhotometricInterpretation": "RGB" if len(shape) == 3 else "MONOCHROME2",
        "BitsAllocated": 8 * pixels.itemsize,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": int(pixels.dtype.kind == "i"),
    }
    defaults |= {"PlanarConfiguration": 0} if len(shape) == 3 else {}
    defaults |= {"NumberOfFrames": len(pixels)} if frames else {}
    dataset = item(**(defaults | attributes))
    dataset.add_new("PixelData", "OB" if pixels.itemsize == 1 else "OW", pixels.tobytes())
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def save(dataset, path, syntax=uid.ExplicitVRLittleEndian):
    if syntax in (uid.JPEGLosslessSV1, uid.JPEGBaseline8Bit):
        return _recompress(save(dataset, path), syntax)
    if syntax.is_compressed:
        dataset.compress(syntax, generate_instance_uid=False)
    dataset.file_meta.TransferSyntaxUID = syntax
    dcmwrite(path, dataset, enforce_file_format=True)
    return path


def _recompress(path, syntax):
    """pydicom has no JPEG encoder."""
    reader, change, writer = (
        gdcm.ImageReader(),
        gdcm.ImageChangeTransferSyntax(),
        gdcm.ImageWriter(),
    )
    reader.SetFileName(str(path))
    assert reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.GetTSType(str(syntax))))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer.SetFileName(str(path))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()
    return path


def lut(values, first=0, bits=16):
    table = item(LUTDescriptor=[len(values), first, bits])
    table.add_new("LUTData", "OW", np.asarray(values, "<u2").tobytes())
    return [table]


def region(box, kind=1, **attributes):
    return item(
        RegionSpatialFormat=1,
        RegionDataType=kind,
        RegionLocationMinX0=box.x,
        RegionLocationMinY0=box.y,
        RegionLocationMaxX1=box.x + box.w - 1,
        RegionLocationMaxY1=box.y + box.h - 1,
        **attributes,
    )


def on_screen(grey):
    """The picture as a scanner shows it, among a banner, settings and a grey bar, and its box."""
    box = Box(130, 84, grey.shape[1], grey.shape[0])
    screen = np.zeros((box.h + 150, box.w + 220), np.uint8)
    screen[:56] = 70
    font = cv2.FONT_HERSHEY_SIMPLEX
    cv2.putText(screen, "QUILLFEATHER, ZINNIA  MRN-73301  1961-04-02", (10, 36), font, 0.7, 255, 2)
    for line, words in enumerate(("L12-5", "38 Hz", "Gain 60", "DR 58", "Map 4", "THI on")):
        cv2.putText(screen, words, (12, 110 + 20 * line), font, 0.6, 230, 2)
    cv2.putText(screen, "LT BREAST 2:00", (box.x, box.y + box.h + 40), font, 0.7, 255, 2)
    screen[100:228, -40:-24] = np.arange(255, 0, -2)[:, None]
    box.crop(screen)[:] = grey
    return screen, box


def twelve(grey):
    return np.rint(grey * (4095 / 255)).astype(np.uint16)


def rgb(grey):
    return np.dstack([grey] * 3)


def picture(pixels, kind, **options):
    return lambda grey, path: Image.fromarray(pixels(grey)).save(path, kind, **options)


def _opencv(pixels, suffix):
    return lambda grey, path: path.write_bytes(cv2.imencode(suffix, pixels(grey))[1])


def _dicom(pixels=np.asarray, syntax=uid.ExplicitVRLittleEndian, **attributes):
    return lambda grey, path: save(dicom(pixels(grey), **attributes), path, syntax)


def _turned(kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return picture(np.rot90, kind, exif=exif)


def _pgm_to_4095(grey, path):
    start = f"P5 {grey.shape[1]} {grey.shape[0]} 4095\n".encode()
    path.write_bytes(start + twelve(grey).astype(">u2").tobytes())


def _white_is_zero(grey, path):
    tags = {ExifTags.Base.PhotometricInterpretation: 0}
    Image.fromarray(~(grey * np.uint16(257))).save(path, "TIFF", tiffinfo=tags)


def _bare_dicom(grey, path):
    dataset = dicom(grey)
    del dataset.file_meta
    dcmwrite(path, dataset, implicit_vr=True, little_endian=True)


def _without_first(count):
    return lambda grey, path: path.write_bytes(save(dicom(grey), path).read_bytes()[count:])


def _palette(grey, path):
    order = np.random.default_rng(0).permutation(256)
    dataset = dicom(order.astype(np.uint8)[grey], PhotometricInterpretation="PALETTE COLOR")
    for colour in ("Red", "Green", "Blue"):
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        levels = (np.argsort(order) * 257).astype("<u2")
        dataset.add_new(f"{colour}PaletteColorLookupTableData", "OW", levels.tobytes())
    save(dataset, path)


def _planar(grey, path):
    dataset = dicom(rgb(grey), PlanarConfiguration=1)
    dataset.PixelData = grey.tobytes() * 3
    save(dataset, path)


def _banner(regions):
    def write(grey, path):
        screen, box = on_screen(grey)
        save(dicom(screen, SequenceOfUltrasoundRegions=regions(box)), path)

    return write


# Each writes `grey` to `path`, losing nothing.
FORMS = {
    "png": picture(np.asarray, "PNG"),
    "png-rgb": picture(rgb, "PNG"),
    "png-alpha": picture(lambda g: np.dstack([g, g, g, np.full_like(g, 255)]), "PNG"),
    "png-16": picture(lambda g: g * np.uint16(257), "PNG"),
    "png-12-in-16": picture(twelve, "PNG"),
    "png-8-in-16": picture(lambda g: g.astype(np.uint16), "PNG"),
    "png-rgb-12-in-16": _opencv(lambda g: rgb(twelve(g)), ".png"),
    "png-turned": _turned("PNG"),
    "tiff": picture(np.asarray, "TIFF", compression="tiff_lzw"),
    "tiff-16": picture(twelve, "TIFF"),
    "tiff-big-endian": picture(lambda g: twelve(g).astype(">u2"), "TIFF"),
    "tiff-rgb-16": _opencv(lambda g: rgb(twelve(g)), ".tif"),
    "tiff-turned": _turned("TIFF"),
    "tiff-white-is-zero": _white_is_zero,
    "bmp": picture(np.asarray, "BMP"),
    "pgm": picture(np.asarray, "PPM"),
    "pgm-12": _pgm_to_4095,
    "dicom": _dicom(),
    "dicom-implicit": _dicom(syntax=uid.ImplicitVRLittleEndian),
    "dicom-bare": _bare_dicom,
    "dicom-no-preamble": _without_first(132),
    "dicom-only-prefix": _without_first(128),
    "dicom-deflate": _dicom(syntax=uid.DeflatedExplicitVRLittleEndian),
    "dicom-big-endian": _dicom(lambda g: twelve(g).astype(">u2"), uid.ExplicitVRBigEndian, bits=12),
    "dicom-rle": _dicom(syntax=uid.RLELossless),
    "dicom-jpeg-lossless": _dicom(twelve, uid.JPEGLosslessSV1, bits=12),
    "dicom-jpeg-ls": _dicom(syntax=uid.JPEGLSLossless),
    "dicom-jpeg-2000": _dicom(syntax=uid.JPEG2000Lossless),
    "dicom-rgb": _dicom(rgb),
    "dicom-planar": _planar,
    "dicom-ybr": _dicom(
        lambda g: np.dstack([g, *[np.full_like(g, 128)] * 2]), PhotometricInterpretation="YBR_FULL"
    ),
    "dicom-palette": _palette,
    "dicom-12-in-16": _dicom(twelve),
    "dicom-monochrome1": _dicom(np.invert, PhotometricInterpretation="MONOCHROME1"),
    "dicom-monochrome1-inverse": _dicom(
        lambda g: 4095 - twelve(g),
        bits=12,
        PhotometricInterpretation="MONOCHROME1",
        PresentationLUTShape="INVERSE",
    ),
    "dicom-signed-rescaled": _dicom(
        lambda g: g.astype(np.int16) * 4 - 600,
        RescaleSlope=0.5,
        RescaleIntercept=400,
        WindowCenter=[355.5, 10],
        WindowWidth=[511, 20],
    ),
    "dicom-voi-lut": _dicom(
        lambda g: 355 - g.astype(np.uint16), VOILUTSequence=lut(np.arange(255, -1, -1) * 257, 100)
    ),
    "dicom-modality-lut": _dicom(np.invert, ModalityLUTSequence=lut(twelve(np.arange(256))[::-1])),
}
FRAMED = {
    "banner-with-region": _banner(lambda box: [region(box)]),
    "banner-with-loose-region": _banner(lambda box: [region(Box(2, 60, box.w + 210, box.h + 85))]),
    "banner-with-stale-region": _banner(lambda box: [region(Box(84, 31, 3000, 3000))]),
    "screenshot": picture(lambda g: on_screen(g)[0], "PNG"),
}


def mr_slice(pixels, position, number, **attributes):
    return dicom(
        pixels,
        SOPClassUID=uid.MRImageStorage,
        Modality="MR",
        ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
        ImagePositionPatient=[0, 0, position],
        InstanceNumber=number,
        **attributes,
    )


def dynamic_volume(slices=8, lesion=5, side=64):
    """(phases, slices, rows, columns): a bright cyst in slice 1, and a lesion that enhances."""
    volume = np.random.default_rng(0).integers(280, 320, (3, slices, side, side)).astype(np.uint16)
    volume[:, 1, 10:24, 10:24] += 1500
    volume[1:, lesion, 30:42, 30:42] += 600
    return volume
