"""The package's version, which its runs' manifests record."""

VERSION = "0.1.0"
