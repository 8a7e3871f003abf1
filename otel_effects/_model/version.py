"""The release. Raise it for each one: pip upgrades from a git URL only if the version has changed."""

__version__ = "0.2.0"
