"""DICOM files. Importing this folder imports pydicom, so it is done only on meeting one."""

from mammo.images.dicom.file import DicomFile

__all__ = ["DicomFile"]
