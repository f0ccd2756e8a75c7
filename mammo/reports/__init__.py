"""Tables, figures, HTML and DICOM objects."""
