"""Image files to `Mammogram`s."""
