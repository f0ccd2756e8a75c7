"""Synthetic images as Digital Mammography X-Ray (For Presentation) files."""

import hashlib
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import (
    DigitalMammographyXRayImageStorageForPresentation,
    ExplicitVRLittleEndian,
    generate_uid,
)
from pydicom.valuerep import DSfloat

from mammo.files import atomic

BITS = 12


def write_dicom(path: Path, pixels: np.ndarray, spacing_mm: float, patient: str, side: str) -> None:
    """Write a 12-bit craniocaudal view. The same arguments give the same file, UIDs included."""
    content = hashlib.sha256(pixels.tobytes()).hexdigest()
    low, high = np.percentile(pixels[pixels > 0][::16], (1, 99.99)).round()
    spacing = [DSfloat(spacing_mm, auto_format=True)] * 2
    dataset = item(
        SOPClassUID=DigitalMammographyXRayImageStorageForPresentation,
        SOPInstanceUID=_uid("image", patient, side, content),
        PatientName="Synthetic^Image",
        PatientID=patient,
        PatientBirthDate="",
        PatientSex="",
        StudyInstanceUID=_uid("study", patient),
        StudyDate="",
        StudyTime="",
        StudyID="",
        AccessionNumber="",
        ReferringPhysicianName="",
        SeriesInstanceUID=_uid("series", patient),
        SeriesNumber=1,
        InstanceNumber=1 + "RL".index(side),
        Modality="MG",
        PresentationIntentType="FOR PRESENTATION",
        Manufacturer="mammo",
        ManufacturerModelName="simulator",
        ImageType=["DERIVED", "PRIMARY", ""],
        ImageComments="Synthetic image of no person",
        ImageLaterality=side,
        PatientOrientation=["P", "L"] if side == "R" else ["A", "R"],
        ViewPosition="CC",
        ViewCodeSequence=[_code("399162004", "cranio-caudal", ViewModifierCodeSequence=[])],
        AnatomicRegionSequence=[_code("76752008", "Breast")],
        OrganExposed="BREAST",
        PositionerType="MAMMOGRAPHIC",
        DetectorType="",
        AcquisitionContextSequence=[],
        ImagerPixelSpacing=spacing,
        PixelIntensityRelationship="LOG",
        PixelIntensityRelationshipSign=-1,
        RescaleIntercept=0,
        RescaleSlope=1,
        RescaleType="US",
        PresentationLUTShape="IDENTITY",
        LossyImageCompression="00",
        BurnedInAnnotation="NO",
        WindowCenter=(low + high) / 2,
        WindowWidth=high - low + 1,
    )
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.set_pixel_data(
        np.ascontiguousarray(pixels), "MONOCHROME2", BITS, generate_instance_uid=False
    )
    with atomic(path) as scratch:
        dataset.save_as(scratch, enforce_file_format=True)


def _uid(*parts: str) -> str:
    return generate_uid(entropy_srcs=["mammo", *parts])


def _code(value: str, meaning: str, **more: object) -> Dataset:
    return item(CodeValue=value, CodingSchemeDesignator="SCT", CodeMeaning=meaning, **more)


def item(**attributes: object) -> Dataset:
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset
