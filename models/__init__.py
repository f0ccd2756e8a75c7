"""Scripts that rebuild the weights shipped in the package."""
